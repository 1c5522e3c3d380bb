<template>
  <div class="ml ml-contenders">
    <ml-clock v-if="scene.running" :frame="scene.frame" :wait="120" @tick="send(['tick', $event])" />
    <div class="ml-models">
      <button v-for="model in scene.models" :key="model" :aria-pressed="String(model === scene.model)" @click="send(['pick_model', model])">{{ model }}</button>
    </div>
    <div class="ml-types">
      <button v-for="type in scene.types" :key="type.name" :aria-pressed="String(type.chosen)" :title="type.help" @click="send(['toggle', type.name])">
        <i class="ml-dot" :style="{ color: type.color }"></i>{{ type.name }}
      </button>
    </div>
    <div v-if="scene.running" class="ml-progress">
      <progress :value="scene.progress[0]" :max="scene.progress[1]"></progress>
      <small>{{ scene.progress[0].toLocaleString("en") }} of {{ scene.progress[1].toLocaleString("en") }}</small>
      <button :disabled="scene.cancelling" @click="send(['cancel'])">{{ scene.cancelling ? "Stopping…" : "Cancel" }}</button>
    </div>
    <div v-else class="ml-models">
      <button class="ml-primary" @click="send(['start'])">Compare</button>
      <button v-if="scene.can_invade" title="Play each pair of types in each proportion" @click="send(['start', true])">Who invades whom</button>
    </div>
    <p v-if="scene.obstacle && !scene.running" class="ml-problem" role="alert">{{ scene.obstacle }}</p>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
    <p v-if="scene.note" class="ml-hint">{{ scene.note }}</p>
  </div>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  watch: {
    // On a small screen the results are below the form.
    "scene.running"(running) {
      if (!running && !this.scene.problem && !this.scene.note) document.querySelector(".ml-main").scrollIntoView();
    },
  },
};
</script>

<style id="ml-contenders">
.ml-contenders { display: grid; gap: 0.7em; padding: 0.2em 0; }
.ml-models, .ml-types, .ml-progress { display: flex; gap: 0.35em; align-items: center; }
.ml-models button { flex: 1 0 auto; }
.ml-models, .ml-types { flex-wrap: wrap; }
.ml.ml-contenders .ml-types button { height: 1.8em; padding: 0 0.4em; border-radius: 1em; font-size: 0.88em; }
.ml-types .ml-dot { border: 0.14em solid; }
.ml-types [aria-pressed="true"] .ml-dot { background: currentColor; }
.ml-progress progress { flex: 1; min-width: 0; accent-color: var(--ml-accent); }
</style>
