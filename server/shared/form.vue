<template>
  <div class="ml ml-form">
    <h2>Parameters</h2>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
    <p v-if="scene.note" class="ml-warning" role="status">{{ scene.note }}</p>
    <component v-for="(fields, part) in [scene.fields, scene.more]" :is="part ? 'details' : 'div'" :key="part">
      <summary v-if="part" v-show="fields.length">More parameters</summary>
      <div v-for="field in fields" :key="field.name" class="ml-field" :data-field="field.name" :title="field.help">
        <label>
          <span>{{ field.label }}</span>
          <ml-control v-if="field.choices.length" key="list" :value="isOther(field) ? OTHER : field.text" :options="options(field)"
            :aria-invalid="isMarked(field)" @submit="choose(field, $event)" />
          <ml-control v-if="!field.choices.length || isOther(field)" key="box" :value="field.text" :aria-label="field.label" :placeholder="field.placeholder"
            :aria-invalid="isMarked(field)" @submit="send(['fill', field.name, $event])" />
        </label>
        <label v-if="field.file_kind" class="ml-button ml-upload">
          <v-icon>mdi-folder-open-outline</v-icon> Load a {{ field.file_kind }} file…
          <input type="file" @change="upload(field, $event.target)" />
        </label>
        <p v-if="field.problem" class="ml-problem" role="alert">{{ field.problem }}</p>
        <p v-if="field.kept" class="ml-hint">Still in use: {{ field.kept }}</p>
        <p v-else-if="hint(field)" class="ml-hint">{{ hint(field) }}</p>
      </div>
    </component>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ OTHER: "…", wantsOther: null }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  watch: {
    scene() {
      this.wantsOther = null;
      this.$el.querySelector("details").open ||= this.scene.more.some(this.isMarked);
      this.$nextTick(() => this.$el.querySelector(".ml-problem, .ml-warning")?.scrollIntoView({ block: "nearest" }));
    },
  },
  methods: {
    chosen: (field) => field.choices.find((choice) => choice.value === field.text),
    isMarked: (field) => Boolean(field.problem || field.kept),
    isOther(field) {
      return Boolean(field.other) && (this.wantsOther === field.name || !this.chosen(field));
    },
    options(field) {
      return field.other ? [...field.choices, { value: this.OTHER, label: field.other }] : field.choices;
    },
    hint(field) {
      return this.isOther(field) ? field.help : this.chosen(field)?.help;
    },
    choose(field, value) {
      this.wantsOther = value === this.OTHER ? field.name : null;
      if (!this.wantsOther) this.send(["fill", field.name, value]);
    },
    upload(field, input) {
      const [file] = input.files;
      const reader = new FileReader();
      reader.onload = () => this.send(["load", field.name, file.name, reader.result.split(",")[1] || ""]);
      // One byte past the limit is enough for the server to refuse it.
      reader.readAsDataURL(file.slice(0, this.scene.most_bytes + 1));
      input.value = "";
    },
  },
};
</script>

<style id="ml-form">
.ml-field { margin-top: 0.5em; }
.ml-field label { display: grid; grid-template-columns: 1fr 9.2em; gap: 0.3em 0.6em; align-items: center; line-height: 1.15; }
.ml-field select + input { grid-column: 1 / 3; }
.ml.ml-form .ml-upload { display: flex; position: relative; margin-top: 0.4em; }
.ml-upload input { position: absolute; inset: 0; width: 100%; opacity: 0; cursor: pointer; }
.ml-upload:focus-within { outline: 2px solid var(--ml-accent); }
.ml-form summary { margin-top: 0.8em; color: var(--ml-accent); cursor: pointer; }
</style>
