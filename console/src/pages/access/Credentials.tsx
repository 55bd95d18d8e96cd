import type { Managed } from '../../api/types';
import { useTenant } from '../../shell/tenant';
import { Page, Section } from '../../ui/Page';
import { Remove } from '../../ui/Remove';
import { List } from '../../ui/Table';
import { Time } from '../../ui/values';
import { CredentialForm } from './CredentialForm';

export function Credentials() {
  const path = `${useTenant().admin}/credentials`;
  return (
    <Page
      title="Credentials"
      about="What this tenant presents to peers, models and tools. A secret is sealed, and can never be read back."
    >
      <List<Managed & { type: string; boundHosts: string[] }>
        name="Credentials"
        path={path}
        empty="There are no credentials. Add one below for a peer or a model that asks for it."
        columns={{
          Credential: ({ id }) => id,
          Type: ({ type }) => type,
          'Sent only to': ({ boundHosts }) => boundHosts.join(', ') || 'no host yet',
          Changed: ({ updatedAt }) => <Time at={updatedAt} />,
          'Managed by': ({ managedBy }) => managedBy,
          Actions: (row) => <Remove collection={path} row={row} effect="Calls that need it will be refused." />,
        }}
      />
      <Section title="Add or replace a credential">
        <CredentialForm />
      </Section>
    </Page>
  );
}
