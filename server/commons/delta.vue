<template>
  <div class="ml ml-delta" data-field="held_delta">
    <ml-control slider aria-label="Slide Δ" :min="scene.range[0]" :max="scene.range[1]" step="0.05" :value="scene.text" @submit="hold" />
    <ml-control aria-label="Hold Δ at" :value="scene.text" @submit="hold" />
    <button :disabled="!scene.is_held" title="Let Δ follow its schedule again" @click="hold('')">Release</button>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
  </div>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  methods: {
    hold(text) {
      this.send(["hold_delta", text]);
    },
  },
};
</script>

<style id="ml-delta">
.ml-delta { display: grid; grid-template-columns: 1fr 4em auto; gap: 0 0.4em; align-items: center; margin-top: 0.2em; }
.ml-delta .ml-problem { grid-column: 1 / 4; }
</style>
