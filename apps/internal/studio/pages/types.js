// The shapes of the API's replies, as far as the pages use them.

/**
 * @typedef {{name: string, scopes: string[]}} Caller
 * @typedef {{total: number, done: number, failed: number, failed_rows?: {line: number, reason: string}[]}} Progress
 * @typedef {{id: string, kind: string, title: string, status: string, state: string, reason?: string, created_at: string,
 *   progress: Progress, units: Record<string, number>, questions: number, events: number, cap_usd?: number, spent_usd: number, held_usd: number,
 *   input_tokens: number, output_tokens: number}} Run
 * @typedef {{id: string, state: string, reason?: string}} Unit
 * @typedef {{accepted: boolean, command: string[] | null, exit_code: number | null, outcome: string, reason?: string,
 *   stdout: string, stderr: string, wall_ms: number}} Check
 * @typedef {{name: string, arguments: string, result?: string, failed?: boolean}} ToolUse
 * @typedef {{number: number, model: string, status: string, started_at: string, wall_ms: number, input_tokens: number,
 *   output_tokens: number, spent_usd: number, held_usd: number, prompt?: string, text?: string, error?: string, tools?: ToolUse[], checks?: Check[]}} Call
 * @typedef {{type?: string | string[], title?: string, description?: string, enum?: unknown[], const?: unknown,
 *   properties?: Record<string, Schema>, required?: string[], minimum?: number, maximum?: number}} Schema
 * @typedef {{outcome: string, input?: unknown, reason?: string, by?: string, at: string}} Decision
 * @typedef {{run: string, id: string, unit: string, kind: string, payload: Record<string, unknown>, schema: Schema,
 *   created_at: string, expires_at?: string, decision?: Decision}} Question
 * @typedef {{questions: Question[], more: number}} Inbox
 * @typedef {{units: Unit[], next?: string}} UnitPage
 * @typedef {{unit: Unit, calls: Call[], earlier: number, questions: Question[]}} Timeline
 * @typedef {{text: string, truncated?: boolean}} Diff
 * @typedef {{title?: string, detail?: string, answer?: string, answer_cut?: boolean, checks?: Check[], summary?: string, flags?: string[], diff?: Diff, no_diff?: string}} Evidence
 * @typedef {{day: string, key: string, model: string, spent_usd: number, held_usd: number}} SpendLine
 */

/**
 * What a page is given. The signal aborts when the person leaves it.
 * @typedef {{root: HTMLElement, query: URLSearchParams, signal: AbortSignal}} Visit
 */

export {};
