import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { queries } from '../api/queries';

export function Empty({ children }: { children: ReactNode }) {
  return <p className="empty">{children}</p>;
}

export function Failure({ children }: { children: ReactNode }) {
  return (
    <div className="failure" role="alert">
      {children}
    </div>
  );
}

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch: () => Promise<unknown>;
}

/** What was read before stays in view when reading it again fails. */
export function Loaded<Data>({
  query: { data, error, refetch },
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ReactNode;
}) {
  return (
    <>
      {error && (
        <Failure>
          <span>{error.message}</span> <button onClick={() => void refetch()}>Try again</button>
        </Failure>
      )}
      {data !== undefined ? (
        children(data)
      ) : error ? null : (
        <p className="muted" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

/** A change, after which all that is in view is read again. */
export function useChange<Input>(change: (input: Input) => Promise<unknown>) {
  return useMutation({ mutationFn: change, onSuccess: () => void queries.invalidateQueries() });
}

interface ActionProps {
  act: () => Promise<unknown>;
  /** A question that must be answered first. It marks the action as one that cannot be undone. */
  confirm?: string;
  /** What it acts on, for those who cannot see its row. */
  on?: string;
  children: string;
}

export function Action({ act, confirm, on, children }: ActionProps) {
  const { mutate, isPending, error } = useChange<void>(act);
  return (
    <>
      <button
        type="button"
        className={confirm && 'danger'}
        aria-label={on && `${children} ${on}`}
        aria-disabled={isPending}
        onClick={() => !isPending && (!confirm || window.confirm(confirm)) && mutate()}
      >
        {children}
      </button>
      {error && <Failure>{error.message}</Failure>}
    </>
  );
}

export interface Secret {
  of: string;
  value: string;
}

export function ShownOnce({ secret }: { secret: Secret | undefined }) {
  return (
    <div role="status">
      {secret && (
        <label className="notice">
          {secret.of}. Copy it now: it will not be shown again.
          <input readOnly autoFocus key={secret.value} value={secret.value} onFocus={({ target }) => target.select()} />
        </label>
      )}
    </div>
  );
}
