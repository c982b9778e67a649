// The parts of the API's records that the console reads. /openapi.json has them whole.

declare namespace Api {
  type Values = Record<string, unknown>;
  type Counts = Record<string, number>;

  interface List<T> {
    items: T[];
    next_cursor: string | null;
  }

  interface Desk {
    name: string | null;
    version: string;
    role: string;
    key_name: string | null;
    chains: { name: string; description: string }[];
    try_it: { customers: string[]; context: Values; suggestions: { title: string; messages: string[] }[] };
  }

  interface Specialist {
    name: string;
    description: string;
    kind: string;
    internal: boolean;
  }
  interface Owner {
    name: string;
    kind: string;
    since: string;
  }
  interface OpenRequest {
    category: string | null;
    text: string;
  }
  interface ArtifactRef {
    id: string;
    name: string;
    bytes: number;
  }
  interface Usage {
    input_tokens: number;
    output_tokens: number;
    cost: number | null;
  }

  interface Conversation {
    id: string;
    status: string;
    owner: Owner | null;
    version: number;
    priority: string;
    customer: { id: string } | null;
    open_requests: OpenRequest[];
    subject: string;
    language: string | null;
    handoff_id: string | null;
    waiting_since: string | null;
    context: Values;
    usage: Record<string, Usage>;
    created_at: string;
    updated_at: string;
  }

  interface Message {
    id: string;
    role: string;
    author: string;
    text: string;
    original?: ArtifactRef;
    created_at: string;
  }

  interface Decision {
    category: string | null;
    confidence: number;
    candidates: { category: string; score: number }[];
    priority: string;
    reasoning: string;
    extracted_info: Values;
    other_requests: OpenRequest[];
    source: string;
  }

  interface Handoff {
    id: string;
    from: string;
    to: string;
    message: string;
    summary: string | null;
    reason: string | null;
    state: string;
    packet: Values & { context: Values; artifacts: ArtifactRef[]; constraints: { level: string; text: string }[] };
    withheld_keys: string[];
  }

  interface Call {
    id: string;
    tool: string;
    effect: string;
    arguments: Values;
    state: string;
  }
  interface CallNews extends Call {
    specialist: string;
    error: string | null;
    by: string | null;
  }
  interface Action extends Call {
    conversation_id: string;
    specialist: string;
    result: unknown;
    error: string | null;
    may_have_acted?: boolean;
    late_answer?: LateAnswer;
    created_at: string;
  }

  interface LateAnswer {
    succeeded: boolean;
    text: string;
  }

  interface Approval {
    id: string;
    conversation_id: string;
    specialist: string;
    tool: string;
    arguments: Values;
    reason: string;
    later_messages: string[];
    state: string;
    decided_by: string | null;
    comment: string | null;
    created_at: string;
    expires_at: string;
  }

  interface ReturnPacket {
    specialist: string;
    consulted_by: string | null;
    status: string;
    reply: string | null;
    summary: string[];
    findings: { severity: string; text: string }[];
    evidence: { kind: string; title: string }[];
    actions: Call[];
    refused_calls?: { tool: string; reason: string }[];
    next_actions: string[];
    open_questions: string[];
    remaining_work: string[];
  }

  interface Correction {
    id: string;
    category: string;
    previous_category: string | null;
  }
  interface OfferAnswer {
    handoff_id: string;
    by: string | null;
    reason: string | null;
  }

  interface EventData {
    "case.opened": object;
    "case.closed": { by: string; comment: string | null };
    "message.created": Message;
    "message.trimmed": { original: ArtifactRef };
    "message.ignored": { reason: string };
    "triage.decided": Decision;
    "triage.corrected": Correction;
    "handoff.created": Handoff;
    "handoff.accepted": OfferAnswer;
    "handoff.declined": OfferAnswer;
    "handoff.expired": OfferAnswer;
    "owner.changed": { previous: string | null; owner: Owner | null; reason: string };
    "conversation.escalated": { reason: string; detail: string };
    "status.changed": { status: string };
    "priority.changed": { priority: string };
    "requests.changed": { open_requests: OpenRequest[] };
    "procedure.started": { specialist: string; procedure: string };
    "model.called": {
      specialist: string;
      call: { model: string; usage: Usage; milliseconds: number; error: string | null };
    };
    "consult.started": { from: string; to: string; message: string };
    "action.started": CallNews;
    "action.finished": CallNews;
    "action.repeated": CallNews;
    "action.settled": CallNews;
    "action.answered_late": { tool: string; answer: LateAnswer };
    "action.refused": { specialist: string; tool: string; reason: string };
    "approval.requested": Approval;
    "approval.decided": Approval;
    "return_packet.created": ReturnPacket;
    "turn.resumed": object;
    "turn.ended": { milliseconds: number };
  }

  type Event = {
    [Type in keyof EventData]: {
      id: string;
      conversation_id: string;
      created_at: string;
      type: Type;
      data: EventData[Type];
    };
  }[keyof EventData];

  interface Figures {
    start: string;
    cases: number;
    resolved_without_person: number;
    routes: Counts;
    abstentions: number;
    corrections: number;
    escalations: Counts;
    turns: number;
    turn_milliseconds: number;
    tokens: Counts;
    cost: Counts;
  }

  interface Stats {
    total: Figures;
    period_hours: number;
    periods: Figures[];
  }
}

/** What a page is given. `signal` aborts when the user leaves it. */
interface Visit {
  desk: Api.Desk;
  specialists: Api.Specialist[];
  query: URLSearchParams;
  signal: AbortSignal;
}

/** Present wherever `JSON.parse` tells a reviver the source text. */
interface JSON {
  rawJSON(text: string): object;
}
