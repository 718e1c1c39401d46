import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  // The form editor and the form viewer share hooks, so they need one copy of Preact.
  resolve: { dedupe: ["preact"] },
  build: {
    outDir: "../internal/webapp/static/app",
    emptyOutDir: true,
    // The themes rest on light-dark(), which older targets would rewrite.
    target: ["chrome123", "firefox128", "safari17.5"],
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 2000,
  },
  server: { proxy: { "/api/v1": { target: process.env.POTOK_URL ?? "http://127.0.0.1:8080" } } },
});
