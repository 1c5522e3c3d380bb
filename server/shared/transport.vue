<template>
  <div class="ml ml-transport" :data-position="scene.position" :data-frame="scene.frame">
    <ml-clock v-if="scene.running" :frame="scene.frame" :wait="scene.wait" @tick="send(['tick', $event])" />
    <button class="ml-primary ml-play" title="Space" @click="toggle">
      <v-icon>{{ scene.running ? "mdi-pause" : "mdi-play" }}</v-icon>{{ scene.running ? "Pause" : "Play" }}
    </button>
    <button v-for="[name, label, icon] in buttons" :key="name" :aria-label="label" :title="label" @click="send([name])">
      <v-icon>{{ icon }}</v-icon>
    </button>
    <label class="ml-seek">
      <ml-control slider :aria-label="'Go to a ' + scene.unit" min="0" :max="scene.length" :value="scene.position" @submit="send(['seek', Number($event)])" />
      <output>{{ scene.unit }} <b>{{ scene.position.toLocaleString("en") }}</b></output>
    </label>
    <label>
      Speed
      <ml-control :value="scene.speed" :options="speeds" @submit="send(['set_speed', Number($event)])" />
    </label>
    <p v-if="scene.changes" class="ml-hint ml-changes">{{ scene.changes }}</p>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({
    speeds: [],
    buttons: [
      ["back", "Step back", "mdi-step-backward"],
      ["step", "Step", "mdi-step-forward"],
      ["finish", "Run to the end", "mdi-skip-next"],
      ["reset", "Reset", "mdi-restore"],
    ],
  }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  created() {
    this.speeds = this.scene.speeds; // Kept, so that a frame does not redraw the open list.
    document.addEventListener("keydown", this.press);
  },
  destroyed() {
    document.removeEventListener("keydown", this.press);
  },
  methods: {
    toggle() {
      this.send([this.scene.running ? "pause" : "play"]);
    },
    press(event) {
      const hasOwnUse = event.target.closest("button, select, summary, [role=button], input:not([type=range])");
      if (event.key !== " " || hasOwnUse) return;
      event.preventDefault();
      if (!event.repeat) this.toggle();
    },
  },
};
</script>

<style id="ml-transport">
.ml-transport { display: flex; flex-wrap: wrap; gap: 0.4em; align-items: center; }
.ml-transport label { display: flex; gap: 0.6em; align-items: center; }
.ml-transport .ml-play { width: 6.5em; }
.ml.ml.ml-transport p { flex-basis: 100%; margin: 0; }
.ml-seek { flex: 1 1 16em; margin-left: 0.6em; }
.ml-seek output { flex: 0 0 8em; white-space: nowrap; font-variant-numeric: tabular-nums; }
</style>
