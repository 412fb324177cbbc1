// Kinds of date, timestamp and duration columns. Each keeps to one spelling, as real columns do.
import * as fc from "fast-check";
import { between, digits, joined, kind, mostly, oneOf } from "./parts.js";

const MONTHS =
  "January February March April May June July August September October November December".split(
    " ",
  );
const UNITS = ["s", "ms", "us", "ns"];
const DEFAULT_FORMATS = [
  ...["%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d", "%Y/%m/%d"],
  ...["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y", "%d-%m-%Y", "%m-%d-%Y"],
  ...["%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d %Y", "%d %B %Y"],
  ...["%m/%d/%y", "%d-%b-%y"],
];

export const dateFormat = oneOf(
  ...["%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%b-%y", "%Y%m%d", "%d%b%Y", "%Y-%d-%m", "%Y.%m.%d"],
  ...["%B %d, %Y", "%Y年%m月%d日", "%d %% %m %% %Y"],
  ...["%Y%m%d%H%M%S", "%d.%m.%Y %H.%M", "%m/%d/%y %I:%M %p", "%d/%b/%Y:%H:%M:%S %z"],
  ...["%Y-%m-%d %H:%M:%S,%f", "%H:%M %d/%m/%Y"],
);

const day = ([Y, m, d]) => ({ Y, m, d });
const dayWithin = (years, lastDay) => fc.tuple(years, between(1, 12), between(1, lastDay)).map(day);
const lastDays = oneOf(
  [2000, 2, 29],
  [2024, 2, 29],
  [1969, 12, 31],
  [2068, 1, 31],
  [1970, 1, 1],
).map(day);
const impossibleDays = oneOf(
  [1900, 2, 29],
  [2023, 2, 29],
  [2023, 4, 31],
  [2023, 13, 1],
  [2023, 0, 1],
  [2023, 1, 0],
).map(day);
const dayRange = oneOf(
  mostly(dayWithin(between(1678, 2261), 28), lastDays, 5),
  mostly(dayWithin(between(0, 9999), 28), lastDays, 5),
  // Nearly all of these fit both orders of day and month.
  dayWithin(between(1990, 2030), 13),
).map((days) => mostly(days, impossibleDays, 80));

const twoDigits = (value) => String(value).padStart(2, "0");
const upTo = (most) => mostly(between(0, most), oneOf(most + 1), 200);
const zone = mostly(
  fc.oneof(
    oneOf("Z", "UTC", "+02", "-0530", "+05:30", "-00:00", "+23:59", "-23:59"),
    joined(
      oneOf("+", "-"),
      between(0, 23).map(twoDigits),
      oneOf("", ":"),
      between(0, 59).map(twoDigits),
    ),
  ),
  oneOf("+24:00", "+05:60", "+2", "+053", "+05:", "CET", "ZZ"),
  60,
);

const fractionRange = oneOf(
  digits(1, 3),
  digits(1, 6),
  digits(7, 9),
  joined(digits(6, 6), oneOf("0", "000", "0000000")),
  joined(digits(9, 9), mostly(oneOf("", "0", "000"), oneOf("1"), 30)),
  oneOf("0", "000", "000000", "000000000"),
);

function written(format, parts, { isPadded, letterCase }) {
  const number = (value) => (isPadded ? twoDigits(value) : String(value));
  const month = letterCase(MONTHS[parts.m - 1] ?? "Smarch");
  const directives = {
    ...parts,
    Y: String(parts.Y).padStart(4, "0"),
    y: twoDigits(parts.Y % 100),
    m: number(parts.m),
    b: month.slice(0, 3),
    B: month,
    d: number(parts.d),
    H: number(parts.H),
    I: number(parts.H === 24 ? 13 : parts.H % 12 || 12),
    M: twoDigits(parts.M),
    S: twoDigits(parts.S),
    p: parts.H < 12 ? "AM" : "PM",
    "%": "%",
  };
  return format.replace(/%(.)/g, (_, name) => directives[name]);
}

const manner = fc.record({
  isPadded: oneOf(true, true, false),
  letterCase: oneOf(
    String,
    (text) => text.toLowerCase(),
    (text) => text.toUpperCase(),
  ),
});

const clockFormat = oneOf("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%S.%f");
const timeFormat = joined(
  oneOf("T", " "),
  mostly(clockFormat, oneOf("%I:%M %p", "%I:%M:%S%p", "%I:%M:%S.%f %p", "00:00:00", "0:00"), 2),
  oneOf("", "", "", "%z", " %z"),
);

const clockParts = (fraction) =>
  fc.record({ H: upTo(23), M: upTo(59), S: upTo(59), f: fraction, z: zone });

function typesFor(format) {
  const zones = format.includes("%z") ? [",UTC", ",Europe/Oslo"] : ["", "", ",UTC"];
  const timestamps = UNITS.flatMap((unit) => zones.map((suffix) => `timestamp[${unit}${suffix}]`));
  const dates = Array(/%[HI]/.test(format) ? 1 : 8).fill("date32");
  return [...timestamps, ...dates, "timestamp[us]", "timestamp[us,Asia/Tokyo]"];
}

function dateKind(formats) {
  return fc
    .tuple(formats, fc.oneof(oneOf(""), timeFormat), dayRange, fractionRange, manner)
    .map(([date, time, days, fraction, how]) => {
      const format = /%[HI]/.test(date) ? date : date + time;
      const values = fc
        .tuple(mostly(oneOf(format), oneOf(date), 30), days, clockParts(fraction))
        .map(([chosen, dayParts, clock]) => written(chosen, { ...dayParts, ...clock }, how));
      return kind(values, typesFor(format));
    });
}

const DURATIONS = UNITS.map((unit) => `duration[${unit}]`);

const durationKind = fc
  .tuple(oneOf(9, 106_751, 99_999_999), clockFormat, fractionRange, manner)
  .map(([most, format, fraction, how]) => {
    const clock = clockParts(fraction).map((parts) => written(format, parts, how));
    const days = joined(between(0, most), oneOf(" days", " days", " day"));
    const usual = fc.oneof(
      joined(days, oneOf(" ", " ", ", ", " +"), clock),
      joined(oneOf("", "-"), days, oneOf(", ", " +"), clock),
      joined(oneOf("", "-"), days),
    );
    return kind(mostly(usual, fc.oneof(clock, joined("-", days, " ", clock)), 40), DURATIONS);
  });

const FIXED_KINDS = [
  kind(
    mostly(
      oneOf(
        "1677-09-21 00:12:43.145224193",
        "1677-09-21T00:12:43.145224192",
        "2262-04-11 23:47:16.854775807",
        "2262-04-11",
      ),
      oneOf(
        "1677-09-21 00:12:43.145224191",
        "2262-04-11 23:47:16.854775808",
        "1677-09-21",
        "2262-04-12",
      ),
      8,
    ),
    ["timestamp[ns]", "timestamp[ns,UTC]"],
  ),
  kind(
    mostly(
      oneOf("2262-04-12T01:47:16.854775807+02", "1677-09-20T23:12:43.145224193-01:00"),
      oneOf(
        "2262-04-11T23:47:16.854775807-00:01",
        "0000-01-01T00:00+23:59",
        "9999-12-31T23:59-23:59",
      ),
      4,
    ),
    ["timestamp[ns,UTC]", "timestamp[ns,Europe/Oslo]"],
  ),
  kind(
    mostly(
      oneOf("106751 days 23:47:16.854775807", "-106752 days +00:12:43.145224193", "-106751 days"),
      oneOf("106751 days 23:47:16.854775808", "-106752 days +00:12:43.145224191", "106752 days"),
      8,
    ),
    ["duration[ns]"],
  ),
  kind(oneOf("04:05:06", "4:05", "23:59:59.5", "3 days"), DURATIONS),
  kind(
    oneOf(
      ...["2024-03/15", "2024.03.15", "24-03-15", "2024-003-15", "15 Marc 2024", "Mar 15,2024"],
      ...[
        "2024-03-15T",
        "2024-03-15 9",
        "2024-03-15 9:5",
        "2024-03-15 09:26:53.",
        "2024-03-15  09:26",
      ],
      ...["2024-03-15Z", "2024-03-15 0:30 AM", "2024-03-15 09:26.5", "2024-03-15 09:26  Z"],
      ...[
        "100000000 days 00:00:00",
        "3 days 04:05:06Z",
        "3days 04:05:06",
        "3 days,04:05:06",
        "3 days +",
      ],
    ),
    ["date32", "timestamp[us,UTC]", "duration[us]"],
  ),
];

export function timeKind(options) {
  const usual = oneOf(...DEFAULT_FORMATS);
  const dates = dateKind(options.dateFormat ? mostly(oneOf(options.dateFormat), usual, 3) : usual);
  return mostly(mostly(dates, durationKind, 3), oneOf(...FIXED_KINDS), 6);
}
