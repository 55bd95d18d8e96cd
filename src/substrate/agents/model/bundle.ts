/** An agent's module with all its imports, in one ES module. */
export interface Bundle {
  digest: string;
  code: string;
}
