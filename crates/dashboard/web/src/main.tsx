import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { App } from "./App";
import { cache } from "./api/cache";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/board.css";
import "./styles/work.css";
import "./styles/spend.css";
import "./styles/chat.css";
import "./styles/graph.css";
import "./styles/teams.css";
import "./styles/backtests.css";

render(
  <QueryClientProvider client={cache}>
    <App />
  </QueryClientProvider>,
  document.body,
);
