// The shapes of a read: one thing, live or as it was, a list by pages, a whole list, and a list that only grows.

import { hashKey, type UseQueryResult, useInfiniteQuery, useQuery } from "@tanstack/preact-query";
import { useEffect, useState } from "preact/hooks";
import { cache, type Topic } from "./cache";
import { type Answer, body, isFinal } from "./client";
import type { Page } from "./types";

const PAGE_ITEMS = 30;
const MAX_PAGE_ITEMS = 500;
/** The last page of a growing list is read again for each new item. */
const GROWING_PAGE_ITEMS = 50;

export type Key = [Topic, ...unknown[]];
type ReadPage<T> = (paging: { cursor?: string; limit: number }) => Answer<Page<T>>;

export type Read<T> = Pick<UseQueryResult<T>, "data" | "error">;

export interface Pages<T> extends Read<T[]> {
  /** Loads the next page, if there is one. */
  more?: () => void;
}

/** What was read outlasts an outage, but not the answer that it is gone. */
function current<T>({ data, error }: Read<T>): Read<T> {
  return { data: isFinal(error) ? undefined : data, error };
}

/** `everyMs` is for what changes without an event. */
export function useOne<T>(queryKey: Key, read: () => Answer<T>, everyMs?: number): Read<T> {
  return current(useQuery({ queryKey, queryFn: () => body(read()), refetchInterval: everyMs }));
}

/** For what is named by its content. */
export function useUnchanging<T>(key: unknown[], read: () => Answer<T>): Read<T> {
  return useQuery({ queryKey: ["fixed", ...key], queryFn: () => body(read()), staleTime: Infinity });
}

/** For editing: it is read afresh, and then stands still. */
export function useSnapshot<T>(key: unknown[], read: () => Answer<T>): Read<T> {
  return useQuery({
    queryKey: ["fixed", ...key],
    queryFn: () => body(read()),
    staleTime: "static",
    gcTime: 0,
  });
}

export function usePages<T>(queryKey: Key, read: ReadPage<T>): Pages<T> {
  const { data, error, hasNextPage, isFetching, fetchNextPage } = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => body(read({ cursor: pageParam, limit: PAGE_ITEMS })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    // A list that is being filtered does not blink.
    placeholderData: (earlier) => earlier,
  });
  // The feed may cancel a read, so the wish for a page is kept until the page has come.
  const [wish, setWish] = useState({ list: "", pages: 0 });
  const [list, pages] = [hashKey(queryKey), data?.pages.length ?? 0];
  const isOwed = wish.list === list && wish.pages > pages && hasNextPage && !isFetching && !error;
  useEffect(() => {
    if (isOwed) void fetchNextPage({ cancelRefetch: false });
  });
  const more = hasNextPage ? () => setWish({ list, pages: pages + 1 }) : undefined;
  return { data: data?.pages.flatMap((page) => page.items), error, more };
}

async function readOn<T>(pages: Page<T>[], read: ReadPage<T>, limit: number): Promise<Page<T>[]> {
  const page = await body(read({ cursor: pages.at(-1)?.next_cursor ?? undefined, limit }));
  return page.next_cursor ? readOn([...pages, page], read, limit) : [...pages, page];
}

const itemsOf = <T>(pages: Page<T>[]): T[] => pages.flatMap((page) => page.items);

export function useAll<T>(queryKey: Key, read: ReadPage<T>, enabled = true): Read<T[]> {
  return current(
    useQuery({ queryKey, enabled, queryFn: () => readOn([], read, MAX_PAGE_ITEMS), select: itemsOf<T> }),
  );
}

/** Full pages never change, so each is read once. */
export function useGrowing<T>(queryKey: Key, read: ReadPage<T>): Read<T[]> {
  const fullPages = (): Page<T>[] => cache.getQueryData<Page<T>[]>(queryKey)?.slice(0, -1) ?? [];
  const queryFn = (): Promise<Page<T>[]> => readOn(fullPages(), read, GROWING_PAGE_ITEMS);
  return useQuery({ queryKey, queryFn, select: itemsOf<T> });
}
