import { useEffect, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { common } from "../i18n/common";
import { classes, Dialog, Facts, useHotkey } from "../kit";
import { Boundary } from "../kit/lazy";
import { drawer } from "../kit/Page";
import { useStore } from "../kit/store";
import { m } from "./messages";
import { Palette } from "./Palette";
import { Routes } from "./Routes";
import { Sidebar } from "./Sidebar";
import { baseOf, useSession } from "./session";

export function Shell() {
  const { workspace, can } = useSession();
  const [here, navigate] = useLocation();
  const [overlay, setOverlay] = useState<"palette" | "shortcuts">();
  const covered = useStore(drawer);
  const close = () => setOverlay(undefined);
  const key = workspace?.key;

  useHotkey("mod+k", () => setOverlay("palette"));
  useHotkey("?", () => setOverlay("shortcuts"));
  useHotkey("c", () => key && can("request", key) && navigate(`${baseOf(key)}/tickets/new`));
  useEffect(() => void (here && drawer.set(false)), [here]);
  useEffect(() => void (key && localStorage.setItem("potok.workspace", key)), [key]);

  return (
    <div class={classes("shell", covered && "drawer-open")}>
      <a class="skip button" href="#main">
        {m.skip}
      </a>
      <Sidebar onPalette={() => setOverlay("palette")} onShortcuts={() => setOverlay("shortcuts")} />
      {covered && <button type="button" class="scrim" aria-label={common.close} onClick={() => drawer.set(false)} />}
      {/* It must not be focusable: it would take the focus of a click on a decision table's menu, which then closes. */}
      <main id="main" inert={covered}>
        <Boundary resetOn={here}>
          <Routes />
        </Boundary>
      </main>
      {overlay === "palette" && <Palette onClose={close} />}
      {overlay === "shortcuts" && <Shortcuts onClose={close} />}
    </div>
  );
}

const mod = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

function Shortcuts({ onClose }: { onClose: () => void }) {
  const keys = (...names: string[]) => names.map((name) => <kbd key={name}>{name}</kbd>);
  return (
    <Dialog title={m.shortcuts} onClose={onClose}>
      <div class="dialog-body shortcuts">
        <Facts
          facts={[
            [m.keyPalette, keys(mod, "K")],
            [m.newTicket, keys("C")],
            [m.keySearch, keys("/")],
            [m.keyMove, keys("J", "K")],
            [m.keySubmit, keys(mod, "Enter")],
            [m.shortcuts, keys("?")],
          ]}
        />
      </div>
    </Dialog>
  );
}
