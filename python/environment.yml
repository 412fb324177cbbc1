# What the Python checks and the Spark benchmark need.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pyspark=4.1.2
  - openjdk=17
  - numpy=2
  - pyarrow=25
  - pytest=9
  - ruff=0.16
  - mypy=1.20
  - pip
  - setuptools>=77
