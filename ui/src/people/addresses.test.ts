import { expect, test } from "vitest";
import { splitAddresses } from "./addresses";

test.each([
  ["a@x.org b@x.org\tc@x.org; d@x.org,\n", ["a@x.org", "b@x.org", "c@x.org", "d@x.org"]],
  ['Ann Lee <Ann@x.org>; "Roe, Bo" <bo@x.org>, ann@x.org ', ["Ann Lee <Ann@x.org>", '"Roe, Bo" <bo@x.org>']],
  ["Ann <a@x.org> Bo <b@x.org>", ["Ann <a@x.org>", "Bo <b@x.org>"]],
  ["ann lee@x.org", ["ann lee@x.org"]],
])("%j", (typed, wanted) => expect(splitAddresses(typed)).toEqual(wanted));
