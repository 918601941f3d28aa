// The answer that is being put together. A selection goes into one slot of its codes, and saves nothing.

export const NO_DIAGNOSIS = { code: null, title: "Not a diagnosis", billable: true };

const category = ({ code }) => code?.split(".")[0];

export class Draft {
  // A slot is null while it waits for its code.
  slots = [null];
  active = 0;
  // Until the reviewer edits the further codes, they are the companions of the first.
  isEdited = false;
  // Null leaves it to the linker.
  assertion = null;
  inContext = true;

  get selected() {
    return this.slots[this.active];
  }

  get first() {
    return this.slots[0];
  }

  get codes() {
    return this.slots.filter((choice, at) => choice && !this.isReplaced(at));
  }

  // A code counts once, and the reviewer's N18.4 takes the place of the companion N18.9.
  isReplaced(at) {
    const choice = this.slots[at];
    if (!choice) return false;
    const isRival = (other) => other?.billable && !other.isCompanion && category(other) === category(choice);
    if (choice.isCompanion) return this.slots.some((other, place) => place > at && isRival(other));
    return this.slots.slice(0, at).some((other) => other?.code === choice.code && !other.isCompanion);
  }

  select(choice) {
    if (choice?.code === null) Object.assign(this, { active: 0, isEdited: false });
    if (this.active > 0) this.isEdited = true;
    if (this.isEdited) this.slots[this.active] = choice;
    else this.slots = [choice];
  }

  takeCompanions(companions) {
    if (!this.isEdited) this.slots = [this.first, ...companions.map((each) => ({ ...each, isCompanion: true }))];
  }

  // `answer` is one that the server has stored.
  load({ choice, additional, assertion, in_context: inContext }) {
    const slots = [choice ?? NO_DIAGNOSIS, ...(additional ?? [])];
    Object.assign(this, {
      slots,
      active: 0,
      isEdited: Boolean(additional),
      assertion,
      inContext: inContext || !assertion,
    });
  }

  addSlot({ atFront = false } = {}) {
    this.slots = atFront ? [null, ...this.codes] : [...this.codes, null];
    Object.assign(this, { active: atFront ? 0 : this.slots.length - 1, isEdited: true });
  }

  remove(at) {
    this.slots = this.codes.filter((choice) => choice !== this.slots[at]);
    Object.assign(this, { active: 0, isEdited: this.slots.length > 0 });
    if (!this.isEdited) this.slots = [null];
  }

  makeFirst(at) {
    const choice = this.slots[at];
    this.slots = [{ ...choice, isCompanion: false }, ...this.codes.filter((other) => other !== choice)];
    Object.assign(this, { active: 0, isEdited: true });
  }

  copy() {
    return Object.assign(new Draft(), this, { slots: [...this.slots] });
  }
}
