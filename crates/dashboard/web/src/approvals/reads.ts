import { api } from "../api/client";
import { type Read, useOne } from "../api/reads";
import type { Approval } from "../api/types";

export function useApproval(id: string): Read<Approval> {
  return useOne(["approvals", id], () => api.GET("/v1/approvals/{id}", { params: { path: { id } } }));
}
