// Makes Date read the time of the step and the engine's zone, in place of the host's clock and zone.
(host, define) => {
  const { Date: Native, Math, Number, Reflect, String } = globalThis;
  const prototype = Native.prototype;
  const { getTime, setTime, toISOString, toUTCString } = prototype;
  const { parse, UTC } = Native;

  // A wall time is the time whose UTC fields are the local ones.
  const offset = (time) => (time === time ? host("offset", time) : NaN);
  const wallOf = (date) => new Native(getTime.call(date) + offset(getTime.call(date)));
  const fromWall = (wall) => (wall === wall ? host("fromWall", wall) : NaN);

  for (const field of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    const get = prototype[`getUTC${field}`];
    const set = prototype[`setUTC${field}`];
    define(prototype, `get${field}`, function () {
      return get.call(wallOf(this));
    });
    if (!set) continue;
    define(prototype, `set${field}`, function (...args) {
      return setTime.call(this, fromWall(set.apply(wallOf(this), args)));
    });
  }

  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  const dateText = (date) => toUTCString.call(wallOf(date)).replace(/^(\w+), (\d+) (\w+) (\S+).*/, "$1 $3 $2 $4");
  const clockText = (date) => toISOString.call(wallOf(date)).slice(-13, -5);
  const fullText = (date) => `${dateText(date)} ${timeText(date)}`;

  function timeText(date) {
    const time = getTime.call(date);
    const minutes = Math.abs(offset(time)) / 60000;
    const zone = `${offset(time) < 0 ? "-" : "+"}${two(minutes / 60)}${two(minutes % 60)}`;
    return `${clockText(date)} GMT${zone} (${host("zoneName", time)})`;
  }

  for (const [name, format] of Object.entries({
    toString: fullText,
    toDateString: dateText,
    toTimeString: timeText,
    toLocaleString: fullText,
    toLocaleDateString: (date) => toISOString.call(wallOf(date)).slice(0, -14),
    toLocaleTimeString: clockText,
  })) {
    define(prototype, name, function () {
      return Number.isNaN(getTime.call(this)) ? "Invalid Date" : format(this);
    });
  }
  define(prototype, "getTimezoneOffset", function () {
    return 0 - offset(getTime.call(this)) / 60000;
  });
  define(prototype, "getYear", function () {
    return this.getFullYear() - 1900;
  });
  define(prototype, "setYear", function (year) {
    return this.setFullYear(year >= 0 && year < 100 ? 1900 + Math.trunc(year) : year);
  });

  function parseInZone(value) {
    const text = String(value).trim();
    const isDay = /^([+-]\d\d)?\d{4}(-\d\d){0,2}$/.test(text);
    const hasZone = /(\d|\b)(Z|UTC?|GMT|[ECMP][SD]T|[WCE]ES?T)\b|:\d\d(\.\d+)?\s*([AP]M\s*)?[+-]\d/i.test(text);
    if (isDay || hasZone) return parse(text);
    return fromWall(parse(/\dT\d/.test(text) ? `${text}Z` : `${text} GMT`));
  }

  function timeOf(args) {
    if (args.length === 0) return host("now");
    if (args.length > 1) return fromWall(UTC(...args));
    const [x] = args;
    if (typeof x !== "object" || x === null) return typeof x === "string" ? parseInZone(x) : x;
    if (x instanceof Native) return x;
    const primitive = x.valueOf();
    return typeof primitive === "number" ? primitive : parseInZone(x);
  }

  function Date(...args) {
    return new.target ? Reflect.construct(Native, [timeOf(args)], new.target) : fullText(new Native(host("now")));
  }
  Date.prototype = prototype;
  define(prototype, "constructor", Date);
  define(Date, "now", () => host("now"));
  define(Date, "parse", parseInZone);
  define(Date, "UTC", UTC);
  define(globalThis, "Date", Date);
}
