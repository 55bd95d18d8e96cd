import { createContext, use } from 'react';
import { at } from '../api/client';

export const TenantContext = createContext('');

/** The tenant of this page, and its path in the admin API. */
export function useTenant() {
  const tenant = use(TenantContext);
  return { tenant, admin: at`/admin/tenants/${tenant}` };
}
