import "./stepper.css";
import { ChevronLeft, ChevronRight, Pause, Play } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messages } from "../i18n";
import { Button } from "../kit";

const m = messages(
  { play: "Play", pause: "Pause", back: "Step back", forward: "Step forward", step: "Step" },
  { play: "Воспроизвести", pause: "Пауза", back: "Шаг назад", forward: "Шаг вперёд", step: "Шаг" },
);

const pace = 800;

interface Props {
  /** A position from 0 to last. */
  at: number;
  last: number;
  autoplay?: boolean;
  onChange: (at: number) => void;
}

/** A slider with buttons that step and play through a sequence. */
export function Stepper({ at, last, autoplay = false, onChange }: Props) {
  const [playing, setPlaying] = useState(autoplay);
  const move = useRef(onChange);
  move.current = onChange;
  const ended = at >= last;
  useEffect(() => {
    if (ended) setPlaying(false);
    if (ended || !playing) return;
    const timer = setTimeout(() => move.current(at + 1), pace);
    return () => clearTimeout(timer);
  }, [playing, at, ended]);

  function go(to: number) {
    setPlaying(false);
    onChange(Math.max(0, Math.min(last, to)));
  }
  function toggle() {
    if (ended) onChange(0);
    setPlaying(!playing);
  }
  return (
    <div class="stepper">
      <Button variant="ghost" small icon={playing ? Pause : Play} label={playing ? m.pause : m.play} onClick={toggle} />
      <Button variant="ghost" small icon={ChevronLeft} label={m.back} onClick={() => go(at - 1)} />
      <input type="range" aria-label={m.step} min={0} max={last} value={at} onInput={(e) => go(e.currentTarget.valueAsNumber)} />
      <Button variant="ghost" small icon={ChevronRight} label={m.forward} onClick={() => go(at + 1)} />
      <span class="hint">
        {at + 1} / {last + 1}
      </span>
    </div>
  );
}
