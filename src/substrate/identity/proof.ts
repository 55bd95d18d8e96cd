/** What a credential of any kind has shown. The client's row has the last word on what it may do. */
export interface Proof {
  tenantId: string;
  client: { id: string; name: string };
  scopes: string[];
  skills?: string[];
  user?: { id: string; subject: string };
  stands: () => Promise<boolean>;
}
