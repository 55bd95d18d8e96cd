import { api } from '../../api/client';
import type { Session } from '../../api/types';
import { Action, Failure } from '../../ui/feedback';
import { Field } from '../../ui/fields';
import { Form } from '../../ui/Form';
import { clipped, Json } from '../../ui/values';
import { MessageBox } from './MessageBox';

/** What a person can do for a session as it stands, or why it ended badly. */
export function Controls({ path, session: { state, outcome, approvals = [] } }: { path: string; session: Session }) {
  const post = (action: string, body?: object) => api('POST', `${path}/${action}`, { body });
  if (outcome) {
    return (
      outcome.reason !== undefined && (
        <Failure>
          <span className="text">{clipped(outcome.reason)}</span>
          {outcome.detail && <span className="text id">{clipped(outcome.detail)}</span>}
        </Failure>
      )
    );
  }
  const cancel = (
    <Action confirm="Cancel this run? Its calls to peers are called off too." act={() => post('cancel')}>
      Cancel the run
    </Action>
  );
  if (state === 'asking')
    return (
      <MessageBox
        label="Your answer"
        submit="Answer"
        autoFocus
        beside={cancel}
        onSend={(message) => post('answer', { message })}
      />
    );
  return (
    <>
      {approvals.map(({ call, tool, request }) => (
        <div key={call} className="notice">
          <p>
            It waits for approval to call <b>{tool}</b> with:
          </p>
          <Json name={`The request of call ${call}`} value={request} />
          <div className="row">
            <Action act={() => post('approve', { call })}>Approve</Action>
          </div>
          <details>
            <summary>Deny it</summary>
            <Form submit="Deny" onSubmit={({ reason }) => post('deny', { call, reason })}>
              <Field name="reason" label="Reason" hint="The agent is told it" />
            </Form>
          </details>
        </div>
      ))}
      <div className="row">{cancel}</div>
    </>
  );
}
