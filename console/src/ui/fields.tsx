import { type ComponentProps, type ReactNode, use, useId } from 'react';
import { useIds } from '../api/queries';
import { Violations } from './Form';

interface Labelling {
  name: string;
  label: string;
  hint?: ReactNode;
}

function Labelled({ name, label, hint, control }: Labelling & { control: (props: object) => ReactNode }) {
  const id = useId();
  const violation = use(Violations).find(({ field }) => field.replace(/\[\d+\].*/, '') === name);
  const note = violation?.message ?? hint;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, name, 'aria-invalid': violation && true, 'aria-describedby': note ? `${id}-note` : undefined })}
      {note && (
        <small id={`${id}-note`} className={violation ? 'bad' : 'muted'}>
          {note}
        </small>
      )}
    </div>
  );
}

/** `isList` reads it as values with commas between them. */
export function Field({
  name,
  label,
  hint,
  isList,
  ...input
}: Labelling & ComponentProps<'input'> & { isList?: boolean }) {
  const control = (props: object) => (
    <input
      autoComplete="off"
      spellCheck={false}
      data-as={isList && 'list'}
      step={input.type === 'number' ? 'any' : undefined}
      {...input}
      {...props}
    />
  );
  return <Labelled {...{ name, label, hint, control }} />;
}

export function IdField({ defaultValue }: { defaultValue?: string }) {
  return (
    <Field
      name="id"
      label="Name"
      required
      pattern="[a-z0-9][a-z0-9\-]{0,62}"
      hint="Lower-case letters, digits and dashes"
      defaultValue={defaultValue}
    />
  );
}

export function TextArea({ name, label, hint, ...area }: Labelling & ComponentProps<'textarea'>) {
  return <Labelled {...{ name, label, hint }} control={(props) => <textarea rows={4} {...area} {...props} />} />;
}

type ChoiceProps = Labelling & ComponentProps<'select'> & { none?: string };

export function Choice({ name, label, hint, options, none, ...select }: ChoiceProps & { options: readonly string[] }) {
  const control = (props: object) => (
    <select {...select} {...props}>
      {none && <option value="">{none}</option>}
      {options.map((option) => (
        <option key={option} value={option}>
          {option.replace('_', ' ')}
        </option>
      ))}
    </select>
  );
  return <Labelled {...{ name, label, hint, control }} />;
}

/** Among the rows of a collection. */
export function RowChoice({ of, ...choice }: ChoiceProps & { of: string }) {
  const { data, error } = useIds(of);
  // A default value counts only if its option is there from the start.
  return <Choice key={String(Boolean(data))} {...choice} options={data ?? []} hint={error?.message ?? choice.hint} />;
}

export function Check({ label, ...input }: { label: string } & ComponentProps<'input'>) {
  return (
    <label className="check">
      <input type="checkbox" {...input} /> {label}
    </label>
  );
}

export function Checks({
  name,
  label,
  options,
  chosen = [],
}: Labelling & { options: readonly string[]; chosen?: string[] }) {
  return (
    <fieldset>
      <legend>{label}</legend>
      {options.map((option) => (
        <Check
          key={option}
          name={name}
          label={option}
          value={option}
          data-as="member"
          defaultChecked={chosen.includes(option)}
        />
      ))}
    </fieldset>
  );
}
