import { useSyncExternalStore } from 'react';
import { Redirect, Route, Switch } from 'wouter';
import { token } from '../api/client';
import { useIds, useRead } from '../api/queries';
import type { Me } from '../api/types';
import { Clients } from '../pages/access/Clients';
import { Credentials } from '../pages/access/Credentials';
import { Tokens } from '../pages/access/Tokens';
import { AgentPage } from '../pages/agents/AgentPage';
import { Agents } from '../pages/agents/Agents';
import { PublishAgent } from '../pages/agents/PublishAgent';
import { Tenants } from '../pages/deployment/Tenants';
import { TrustBundles } from '../pages/deployment/TrustBundles';
import { Workers } from '../pages/deployment/Workers';
import { AddPeer } from '../pages/peers/AddPeer';
import { PeerPage } from '../pages/peers/PeerPage';
import { Peers } from '../pages/peers/Peers';
import { RunPage } from '../pages/runs/RunPage';
import { Runs } from '../pages/runs/Runs';
import { UsagePage } from '../pages/usage/UsagePage';
import { Webhooks } from '../pages/Webhooks';
import { Empty, Loaded } from '../ui/feedback';
import { Page } from '../ui/Page';
import { Layout } from './Layout';
import { SignIn } from './SignIn';
import { TenantContext } from './tenant';

export function App() {
  return useSyncExternalStore(token.subscribe, token.get) ? <SignedIn /> : <SignIn />;
}

function SignedIn() {
  const me = useRead<Me>('/admin/me');
  const tenants = useIds('/admin/tenants');
  return (
    <Loaded query={me}>
      {(me) => (
        <Loaded query={tenants}>
          {(tenants) => (
            <Layout me={me} tenants={tenants}>
              <Switch>
                <Route path="/">
                  <Redirect replace to={tenants[0] ? `/t/${tenants[0]}/runs` : '/tenants'} />
                </Route>
                <Route path="/tenants" component={Tenants} />
                <Route path="/trust" component={TrustBundles} />
                <Route path="/workers" component={Workers} />
                <Route path="/t/:tenant" nest>
                  {({ tenant }) => (
                    <TenantContext key={tenant} value={tenant}>
                      <TenantPages />
                    </TenantContext>
                  )}
                </Route>
                <Route component={NoSuchPage} />
              </Switch>
            </Layout>
          )}
        </Loaded>
      )}
    </Loaded>
  );
}

function TenantPages() {
  return (
    <Switch>
      <Route path="/runs" component={Runs} />
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
      <Route path="/agents" component={Agents} />
      <Route path="/publish" component={PublishAgent} />
      <Route path="/agents/:id">{({ id }) => <AgentPage key={id} id={id} />}</Route>
      <Route path="/peers" component={Peers} />
      <Route path="/add-peer" component={AddPeer} />
      <Route path="/peers/:id">{({ id }) => <PeerPage key={id} id={id} />}</Route>
      <Route path="/usage" component={UsagePage} />
      <Route path="/clients" component={Clients} />
      <Route path="/tokens" component={Tokens} />
      <Route path="/credentials" component={Credentials} />
      <Route path="/webhooks" component={Webhooks} />
      <Route component={NoSuchPage} />
    </Switch>
  );
}

function NoSuchPage() {
  return (
    <Page title="No such page">
      <Empty>Choose a page from the menu.</Empty>
    </Page>
  );
}
