import { useEffect, useState } from "preact/hooks";
import { refresh } from "./hooks";

const pause = 700;
const safetyNet = 30_000;
const reconnect = 3000;

/**
 * Refreshes the screen whenever the server announces a change, one refresh at a time.
 * A hidden tab gives up its stream, because browsers allow only six connections to a host.
 * Returns false while the stream is broken.
 */
export function useLiveUpdates(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let stream: EventSource | undefined;
    let retry: number | undefined;
    let wanted = false;
    let running = false;

    async function changed() {
      wanted = true;
      if (running) return;
      running = true;
      while (wanted) {
        wanted = false;
        await refresh(false);
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
      running = false;
    }
    function close() {
      stream?.close();
      clearTimeout(retry);
    }
    function open() {
      close();
      if (document.hidden) return;
      stream = new EventSource("/api/v1/events");
      stream.onmessage = changed;
      stream.onopen = () => {
        setConnected(true);
        void changed();
      };
      stream.onerror = () => {
        close();
        setConnected(false);
        retry = setTimeout(open, reconnect);
      };
    }

    open();
    document.addEventListener("visibilitychange", open);
    const poll = setInterval(() => document.hidden || changed(), safetyNet);
    return () => {
      close();
      clearInterval(poll);
      document.removeEventListener("visibilitychange", open);
    };
  }, []);
  return connected;
}
