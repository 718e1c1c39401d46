import { Building2, type LucideIcon, SquarePen, SunMoon, Ticket } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { useGet } from "../api/hooks";
import { Modal } from "../kit";
import { ticketAddress } from "../tickets/parts";
import { destinations } from "./destinations";
import { m } from "./messages";
import { baseOf, useSession } from "./session";
import { setTheme } from "./theme";

interface Command {
  title: string;
  icon: LucideIcon;
  run: () => void;
}

function useCommands(text: string): Command[] {
  const session = useSession();
  const [, navigate] = useLocation();
  const go = (title: string, icon: LucideIcon, href: string) => ({ title, icon, run: () => navigate(href) });
  const key = session.workspace?.key ?? "";
  const hasTickets = !!key && session.can("request", key);
  const query = { search: text, limit: 8 };
  const search = useGet("/workspaces/{key}/tickets", { path: { key }, query }, { enabled: hasTickets && !!text, live: false });
  const tickets = search.data?.items ?? [];
  const all = [
    ...(hasTickets ? [go(m.newTicket, SquarePen, ticketAddress(key, "new"))] : []),
    ...destinations(session).map(({ title, icon, href }) => go(title, icon, href)),
    ...session.workspaces.map(({ key, name }) => go(`${m.workspace}: ${name}`, Building2, baseOf(key))),
    ...Object.entries(m.themes).map(([value, name]) => ({ title: `${m.theme}: ${name}`, icon: SunMoon, run: () => setTheme(value) })),
  ];
  const found = tickets.map(({ number, title }) => go(`#${number} ${title}`, Ticket, ticketAddress(key, number)));
  return [...all.filter(({ title }) => title.toLowerCase().includes(text.toLowerCase())), ...found];
}

export function Palette({ onClose }: { onClose: () => void }) {
  const [text, setText] = useState("");
  const [position, setPosition] = useState(0);
  const commands = useCommands(text.trim());
  const active = Math.min(position, commands.length - 1);
  useEffect(() => document.getElementById(`command-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);

  function run(command: Command | undefined) {
    if (!command) return;
    onClose();
    command.run();
  }
  function onKeyDown(e: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: commands.length - 1, Enter: 0 }[e.key];
    if (step === undefined || commands.length === 0) return;
    e.preventDefault();
    if (e.key === "Enter") run(commands[active]);
    else setPosition((active + step) % commands.length);
  }
  return (
    <Modal title={m.jump} onClose={onClose} class="palette" light>
      <input
        role="combobox"
        aria-label={m.jump}
        aria-expanded={commands.length > 0}
        aria-controls="commands"
        aria-activedescendant={active < 0 ? undefined : `command-${active}`}
        placeholder={m.jump}
        maxLength={200}
        value={text}
        onKeyDown={onKeyDown}
        onInput={(e) => {
          setText(e.currentTarget.value);
          setPosition(0);
        }}
      />
      <div id="commands" role="listbox" aria-label={m.jump} hidden={commands.length === 0}>
        {commands.map((command, i) => (
          <button
            key={command.title}
            id={`command-${i}`}
            type="button"
            role="option"
            class="menu-item"
            tabIndex={-1}
            aria-selected={i === active}
            onClick={() => run(command)}
          >
            <command.icon />
            <span class="truncate">{command.title}</span>
          </button>
        ))}
      </div>
      {commands.length === 0 && <p class="dialog-body muted">{m.noMatch}</p>}
    </Modal>
  );
}
