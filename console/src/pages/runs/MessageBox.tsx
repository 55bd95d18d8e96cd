import type { ReactNode } from 'react';
import { Problem } from '../../api/client';
import { TextArea } from '../../ui/fields';
import { Form } from '../../ui/Form';

interface Props {
  label: string;
  submit: string;
  autoFocus?: boolean;
  beside?: ReactNode;
  onSend: (message: string) => Promise<unknown>;
}

export function MessageBox({ label, submit, autoFocus, beside, onSend }: Props) {
  return (
    <Form
      submit={submit}
      beside={beside}
      onSubmit={({ message }) =>
        typeof message === 'string' ? onSend(message) : Promise.reject(new Problem('Write a message first.'))
      }
    >
      <TextArea
        name="message"
        label={label}
        rows={2}
        autoFocus={autoFocus}
        hint="Enter sends, and Shift+Enter begins a new line"
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
    </Form>
  );
}
