// Queries that more than one page makes.
import { useQuery } from "@tanstack/react-query";
import { answer, api } from "./client";

export function useCatalog() {
  return useQuery({
    queryKey: ["metrics"],
    queryFn: async () => (await answer(api.GET("/api/v1/metrics"))).metrics,
    staleTime: Number.POSITIVE_INFINITY,
  });
}

/** The metrics that have a board. None until the catalogue has arrived. */
export function useRankedMetrics() {
  return useCatalog().data?.filter(({ ranked }) => ranked) ?? [];
}

export function usePlatforms() {
  return useQuery({
    queryKey: ["platforms"],
    queryFn: async () => (await answer(api.GET("/api/v1/platforms"))).platforms,
  });
}

export function usePlatform(id: string, query: { firmware?: string | null; everything?: boolean } = {}) {
  return useQuery({
    queryKey: ["platform", id, query],
    queryFn: () => answer(api.GET("/api/v1/platforms/{platform_id}", { params: { path: { platform_id: id }, query } })),
    placeholderData: (previous) => (previous?.id === id ? previous : undefined),
  });
}

/** The constants of the ranking method. */
export function useMethod() {
  return useQuery({
    queryKey: ["method"],
    queryFn: () => answer(api.GET("/api/v1/method")),
    staleTime: Number.POSITIVE_INFINITY,
  });
}

export function usePresets() {
  return useQuery({
    queryKey: ["presets"],
    queryFn: async () => (await answer(api.GET("/api/v1/compare/presets"))).presets,
  });
}
