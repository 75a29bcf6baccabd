// The types that only the pages have. Those of the server's requests and responses are generated, in types.d.ts.

type Child = Node | string | null | undefined | false | Child[];

/** `signal` fires when the user leaves the page. */
type Page = (argument: string, signal: AbortSignal) => HTMLElement;

type Approval = Extract<Question, { type: "approval" }>;

type ToolCallEnd = Extract<ThreadEvent, { kind: "tool.call.end" }>["payload"];

/** How a tool call or a check ended. A check has only the first two fields. */
type CallEnd = Pick<ToolCallEnd, "text" | "is_error"> & Partial<ToolCallEnd>;
