import type { components } from "./schema";

export type Schemas = components["schemas"];

export type Approval = Schemas["ApprovalView"];
export type Backtest = Schemas["BacktestView"];
export type FeedEvent = Schemas["Event"];
export type BoardColumn = Schemas["BoardColumn"];
export type GraphNode = Schemas["GraphNode"];
export type Me = Schemas["Me"];
export type Message = Schemas["MessageView"];
export type Note = Schemas["Note"];
export type Role = Schemas["Role"];
export type Run = Schemas["RunView"];
export type Schedule = Schemas["ScheduleView"];
export type Session = Schemas["SessionView"];
export type Squad = Schemas["SquadView"];
export type Standing = Schemas["Standing"];
export type Task = Schemas["TaskView"];
export type TokenFrame = Schemas["TokenFrame"];
export type Workflow = Schemas["WorkflowView"];
export type WorkflowRun = Schemas["WorkflowRunView"];

export interface Page<T> {
  items: T[];
  next_cursor: string | null;
}
