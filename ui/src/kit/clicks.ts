/**
 * Drops the second click of a double click if it lands on a button that the first has brought there, such as Stop in
 * the place of Import, or the button of a question that nobody has read.
 */
export function watchDoubleClicks() {
  let first: { button: Element | null; text?: string | null } | undefined;
  const watch = (e: MouseEvent) => {
    const button = (e.target as Element).closest(".button");
    if (e.detail === 1) first = { button, text: button?.textContent };
    if (e.detail !== 2 || !button || (button === first?.button && button.textContent === first.text)) return;
    e.preventDefault();
    e.stopPropagation();
  };
  addEventListener("click", watch, { capture: true });
}
