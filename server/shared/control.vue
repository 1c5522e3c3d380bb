<!--
  A text box, slider or list. It shows the server's value, except from the moment that the user
  takes hold of it until the server has answered.
-->
<template>
  <select v-if="options" :value="shown" @change="submit($event.target.value)">
    <option v-for="option in options" :key="option.value" :value="option.value" :title="option.help">{{ option.label || option.value }}</option>
  </select>
  <input v-else-if="slider" type="range" :value="shown" @input="submit($event.target.value)" />
  <input v-else :value="shown" spellcheck="false" autocomplete="off" @focus="hold" @pointerdown="hold" @input="type"
    @keydown="press" @blur="isTyped ? submit(draft) : release()" />
</template>

<script>
module.exports = {
  props: { value: {}, options: Array, slider: Boolean },
  data: () => ({ draft: null, isTyped: false, awaited: null }),
  computed: {
    shown: ({ draft, value }) => (draft === null ? value : draft),
  },
  watch: {
    "$parent.receipt"(number) {
      if (this.awaited !== null && number >= this.awaited) this.answered();
    },
  },
  mounted() {
    this.restate();
  },
  updated() {
    this.restate();
  },
  destroyed() {
    clearTimeout(this.timer);
  },
  methods: {
    // Vue sets the value before a list's options and a slider's ends, which may then refuse it.
    restate() {
      if (this.options || this.slider) this.$el.value = this.shown;
    },
    // A value that moves with the run would rewrite the box under the user's fingers.
    hold() {
      this.draft = this.shown;
    },
    release() {
      if (this.awaited === null) this.draft = null;
    },
    type(event) {
      this.draft = event.target.value;
      this.isTyped = true;
    },
    press(event) {
      if (event.key === "Enter") return this.submit(event.target.value);
      if (event.key !== "Escape") return this.hold();
      this.isTyped = false;
      this.release();
    },
    submit(text) {
      this.draft = text;
      this.isTyped = false;
      // One value is in flight at a time, so a drag cannot outrun the server.
      if (this.awaited !== null) this.next = text;
      else this.transmit(text);
    },
    transmit(text) {
      this.next = undefined;
      this.awaited = performance.now();
      this.$emit("submit", text);
      this.$parent.ask_for_receipt(this.awaited);
      this.timer = setTimeout(this.answered, 5000); // The connection may have been cut.
    },
    answered() {
      clearTimeout(this.timer);
      this.awaited = null;
      if (this.next !== undefined) this.transmit(this.next);
      else if (!this.isTyped) this.draft = null;
    },
  },
};
</script>
