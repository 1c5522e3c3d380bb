<template>
  <div class="ml ml-delta" data-field="held_delta">
    <input type="range" aria-label="Slide Δ" min="0" max="2" step="0.05" :value="shown" @input="draft = $event.target.value" @change="submit" />
    <input aria-label="Hold Δ at" :value="shown" :aria-invalid="Boolean(scene.problem)" @input="draft = $event.target.value" @change="submit" />
    <button :disabled="!scene.is_held" title="Let Δ follow its schedule again" @click="send([''])">Release</button>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ draft: null }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
    shown() {
      return this.draft === null ? this.scene.text : this.draft;
    },
  },
  methods: {
    submit(event) {
      this.send([event.target.value]);
      this.draft = null;
    },
  },
};
</script>

<style id="ml-delta">
.ml-delta { display: grid; grid-template-columns: 1fr 4em auto; gap: 0 0.4em; align-items: center; margin-top: 0.2em; }
.ml-delta .ml-problem { grid-column: 1 / 4; }
</style>
