// The console's own types. Those under `Api` are in api.d.ts, which `npm run types` generates from the API's spec.

/** A page of any list. */
type List<Item> = Omit<Api.ActionList, "items"> & { items: Item[] };

/** What a page is given. `signal` aborts when the user leaves it. */
interface Visit {
  desk: Api.DeskInfo;
  specialists: Api.SpecialistInfo[];
  query: URLSearchParams;
  signal: AbortSignal;
}

/** Present wherever `JSON.parse` tells a reviver the source text. */
interface JSON {
  rawJSON(text: string): object;
}
