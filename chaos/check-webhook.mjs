import { stateOf, streamedText } from '../test/support/caller.mjs';
import { artifactText, TERMINAL } from './events.mjs';

/** The task or the status update in a delivery, if it says that the task has ended. */
export function endingIn({ task, statusUpdate }) {
  const told = task ?? statusUpdate;
  return told && Object.values(TERMINAL).includes(stateOf(told)) ? told : undefined;
}

/** `deliveries` are the tries that the receiver accepted. One may come twice, so a receiver goes by its id. */
export function* checkWebhook(deliveries, events, state) {
  const frames = deliveries
    .filter(({ id }, index) => deliveries.findIndex((other) => other.id === id) === index)
    .map(({ body }) => body);
  if (streamedText(frames, 'chunks') !== artifactText(events, 'chunks'))
    yield 'a webhook missed a chunk, or got them out of order';
  const endings = frames.map(endingIn).filter(Boolean).map(stateOf);
  if (endings.length === 0) yield 'a webhook was not told the end';
  else if (endings.length > 1) yield 'a webhook was told the end twice, under different ids';
  else if (endings[0] !== state) yield `a webhook was told the wrong end: ${endings[0]}`;
  else if (!endingIn(frames.at(-1))) yield 'a webhook was told more after the end';
}
