import { useEffect, useState } from "preact/hooks";
import { checkSession, delay, queries, refresh } from "./hooks";

// A busy engine does not make ticket pages refresh: the desk announces its own changes.
const engineTopics = ["instance", "task", "incident"];
const deskRoutes = /^\/(workspaces|notices|inbox)/;

const pause = 400;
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
    let wanted: "engine" | "all" | undefined;
    let running = false;

    async function changed(topic = "") {
      wanted = wanted !== "all" && engineTopics.includes(topic) ? "engine" : "all";
      if (running) return;
      running = true;
      while (wanted) {
        const skip = wanted === "engine" ? deskRoutes : undefined;
        const began = performance.now();
        // A fetch that is under way may have missed the change, so it gets another round.
        if (!queries.isFetching()) wanted = undefined;
        await refresh({ skip, cancelRefetch: false });
        // The slower the server, the more it is left alone.
        await delay(pause + 2 * (performance.now() - began));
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
      stream.onmessage = ({ data }) => changed(JSON.parse(data).topic);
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
    const poll = setInterval(() => {
      if (document.hidden) return;
      checkSession();
      void changed();
    }, safetyNet);
    return () => {
      close();
      clearInterval(poll);
      document.removeEventListener("visibilitychange", open);
    };
  }, []);
  return connected;
}
