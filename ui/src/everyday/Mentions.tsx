import { Button } from "../kit";
import { usePeople } from "../kit/PersonInput";
import { w } from "./messages";

/** An "@" and the beginning of a name, at the end of a text. */
const begun = /(?<=^|[\s(])@([\p{L}\p{N}_.@+-]*)$/u;

const maxOffered = 5;

interface Props {
  workspace: string;
  text: string;
  onChange: (text: string) => void;
}

/** Offers the people whom a comment's last word may mention. */
export function Mentions(props: Props) {
  const typed = props.text.slice(-300).match(begun)?.[1];
  return typed === undefined ? null : <Offers {...props} typed={typed} />;
}

function Offers({ workspace, text, onChange, typed }: Props & { typed: string }) {
  const people = usePeople(typed, workspace).slice(0, maxOffered);
  function choose(e: Event, name: string) {
    (e.currentTarget as HTMLButtonElement).form?.querySelector("textarea")?.focus();
    onChange(`${text.slice(0, text.length - typed.length)}${name} `);
  }
  return (
    <div class="row wrap">
      {people.length > 0 && <span class="hint">{w.mention}</span>}
      {people.map(([name, displayName]) => (
        <Button key={name} small title={name} onClick={(e) => choose(e, name)}>
          {displayName || name}
        </Button>
      ))}
    </div>
  );
}
