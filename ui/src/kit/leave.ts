import { useEffect } from "preact/hooks";
import type { AroundNavHandler } from "wouter-preact";
import { common } from "../i18n/common";
import { confirm } from "./Dialog";

let guards = 0;

/** While dirty, asks before the tab closes or a link leads to another page. The browser's Back button cannot be held. */
export function useLeaveGuard(dirty: boolean) {
  useEffect(() => {
    if (!dirty) return;
    const hold = (e: Event) => e.preventDefault();
    guards++;
    addEventListener("beforeunload", hold);
    return () => {
      guards--;
      removeEventListener("beforeunload", hold);
    };
  }, [dirty]);
}

/** Lets a navigation through, unless it would lose work. One that replaces the address is never held. */
export const guardNavigation: AroundNavHandler = async (navigate, to, options) => {
  const held = guards > 0 && !options?.replace && new URL(to, location.href).pathname !== location.pathname;
  if (!held || (await confirm({ title: common.leaveTitle, text: common.leaveText, action: common.leave, danger: true })))
    navigate(to, options);
};
