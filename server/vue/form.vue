<template>
  <div class="ml ml-form">
    <h2>Parameters</h2>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
    <component v-for="(fields, part) in [scene.fields, scene.more]" :is="part ? 'details' : 'div'" :key="part">
      <summary v-if="part" v-show="fields.length">More parameters</summary>
      <div v-for="field in fields" :key="field.name" class="ml-field" :data-field="field.name" :title="field.help">
        <label>
          <span>{{ field.name.replace(/^n_/, "").replaceAll("_", " ") }}</span>
          <select v-if="field.choices.length" :value="isOther(field) ? '' : field.text" @change="choose(field, $event.target.value)">
            <option v-for="choice in field.choices" :key="choice.value" :value="choice.value" :title="choice.help">{{ choice.value }}</option>
            <option v-if="field.other" value="">{{ field.other }}</option>
          </select>
          <input v-if="!field.choices.length || isOther(field)" :value="field.name in drafts ? drafts[field.name] : field.text"
            :aria-invalid="Boolean(field.problem)" spellcheck="false"
            @input="$set(drafts, field.name, $event.target.value)" @change="submit(field, $event.target.value)"
            @blur="$event.target.value.trim() || $delete(drafts, field.name)" />
        </label>
        <label v-if="field.most_bytes" class="ml-button ml-upload">
          <v-icon>mdi-folder-open-outline</v-icon> Load a {{ field.name }} file…
          <input type="file" @change="upload(field, $event.target)" />
        </label>
        <p v-if="field.problem" class="ml-problem" role="alert">{{ field.problem }}</p>
        <p v-else-if="hint(field)" class="ml-hint">{{ hint(field) }}</p>
      </div>
    </component>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ drafts: {}, wantsOther: null }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  watch: {
    scene() {
      // What is still being typed survives a redraw; the rest is the server's to say.
      const focused = document.activeElement.closest("[data-field]");
      for (const name of Object.keys(this.drafts)) {
        if (!focused || focused.dataset.field !== name) this.$delete(this.drafts, name);
      }
      this.wantsOther = null;
      const more = this.$el.querySelector("details");
      more.open ||= this.scene.more.some((field) => field.problem);
      this.$nextTick(() => this.$el.querySelector(".ml-problem")?.scrollIntoView({ block: "nearest" }));
    },
  },
  methods: {
    chosen: (field) => field.choices.find((choice) => choice.value === field.text),
    isOther(field) {
      return Boolean(field.other) && (this.wantsOther === field.name || !this.chosen(field));
    },
    hint(field) {
      return this.isOther(field) ? field.help : this.chosen(field)?.help;
    },
    choose(field, value) {
      this.wantsOther = value ? null : field.name;
      if (value) this.submit(field, value);
    },
    upload(field, input) {
      const [file] = input.files;
      const reader = new FileReader();
      reader.onload = () => this.send([field.name, file.name, reader.result.split(",")[1] || ""]);
      // One byte past the limit is enough for the server to refuse it.
      reader.readAsDataURL(file.slice(0, field.most_bytes + 1));
      input.value = "";
    },
    submit(field, text) {
      this.send([field.name, text]);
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
