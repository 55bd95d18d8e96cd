import { useState } from 'react';
import { api, create } from '../../api/client';
import type { Managed } from '../../api/types';
import { useTenant } from '../../shell/tenant';
import { Action, type Secret, ShownOnce } from '../../ui/feedback';
import { Checks, Field, IdField } from '../../ui/fields';
import { Form } from '../../ui/Form';
import { Page, Section } from '../../ui/Page';
import { Remove } from '../../ui/Remove';
import { List } from '../../ui/Table';

export const SCOPES = ['tasks:write', 'tasks:read', 'runs:read', 'tenant:admin'];

interface Client extends Managed {
  scopes: string[];
  skills?: string[];
  external?: { issuer: string };
}

export function Clients() {
  const { tenant, admin } = useTenant();
  const path = `${admin}/clients`;
  const [secret, setSecret] = useState<Secret>();
  const show = ({ id, secret }: { id: string; secret: string }) =>
    setSecret({ of: `The secret of ${tenant}.${id}`, value: secret });
  return (
    <Page
      title="Clients"
      about="Those who may call this tenant's agents. Each trades its secret for a token at /oauth/token."
    >
      <ShownOnce secret={secret} />
      <List<Client>
        name="Clients"
        path={path}
        empty="There are no clients, so nobody can call this tenant's agents yet. Add one below."
        columns={{
          'OAuth client id': ({ id }) => `${tenant}.${id}`,
          Scopes: ({ scopes }) => scopes.join(', '),
          Skills: ({ skills }) => skills?.join(', ') ?? 'any',
          'Signs in with': ({ external }) => (external ? `the issuer ${external.issuer}` : 'a secret'),
          'Managed by': ({ managedBy }) => managedBy,
          Actions: (row) => (
            <>
              {!row.external && row.managedBy === 'api' && (
                <Action
                  on={row.id}
                  confirm={`Give ${row.id} a new secret? The old one works for one more day.`}
                  act={async () =>
                    show({ ...(await api<{ secret: string }>('POST', `${path}/${row.id}/rotate`)), id: row.id })
                  }
                >
                  Rotate
                </Action>
              )}
              <Remove collection={path} row={row} effect="Its tokens stop working at once." />
            </>
          ),
        }}
      />
      <Section title="Add a client">
        <Form submit="Add the client" onSubmit={async ({ id, ...body }) => show(await create(path, id, body))}>
          <IdField />
          <Checks name="scopes" label="Scopes" options={SCOPES} chosen={SCOPES.slice(0, 3)} />
          <Field
            name="skills"
            label="Skills"
            isList
            hint="It may use only agents whose skills are all among these. By default, any"
          />
          <Field name="spendCaps.dailyUsd" label="Daily spend cap, in USD" type="number" min={0} />
        </Form>
      </Section>
    </Page>
  );
}
