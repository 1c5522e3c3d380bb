<template>
  <div class="ml ml-transport" :data-position="scene.position" :data-frame="scene.frame">
    <button class="ml-primary ml-play" @click="send([scene.running ? 'pause' : 'play'])">
      <v-icon>{{ scene.running ? "mdi-pause" : "mdi-play" }}</v-icon>{{ scene.running ? "Pause" : "Play" }}
    </button>
    <button v-for="[name, label, icon] in buttons" :key="name" :aria-label="label" :title="label" @click="send([name])">
      <v-icon>{{ icon }}</v-icon>
    </button>
    <label class="ml-seek">
      <input type="range" :aria-label="'Go to a ' + scene.unit" min="0" :max="scene.length" :value="dragged === null ? scene.position : dragged"
        @input="drag(Number($event.target.value))" />
      <output>{{ scene.unit }} <b>{{ scene.position.toLocaleString("en") }}</b></output>
    </label>
    <label>
      Speed
      <select :value="scene.speeds.indexOf(scene.speed)" @change="send(['set_speed', Number($event.target.value)])">
        <option v-for="(speed, notch) in scene.speeds" :key="notch" :value="notch">{{ speed.toLocaleString("en") }} / s</option>
      </select>
    </label>
    <p v-if="scene.problem" class="ml-problem" role="alert">{{ scene.problem }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({
    dragged: null,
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
  watch: {
    scene() {
      // One seek is in flight at a time, so a drag cannot outrun the server.
      if (this.dragged !== null && this.dragged !== this.sought) this.seek();
      else this.dragged = null;
      this.askForFrame();
    },
  },
  mounted() {
    this.asked = 0;
    this.askForFrame();
  },
  destroyed() {
    clearTimeout(this.timer);
  },
  methods: {
    askForFrame() {
      clearTimeout(this.timer);
      const { running, wait, frame } = this.scene;
      const ask = () => {
        this.asked = performance.now();
        this.send(["tick", frame]);
      };
      if (!running) return;
      // Asking before this frame is painted lets the server make the next one meanwhile.
      const delay = this.asked + wait - performance.now();
      if (document.hidden) requestAnimationFrame(ask); // It waits for the tab to be shown.
      else if (delay > 0) this.timer = setTimeout(ask, delay);
      else ask();
    },
    drag(position) {
      const isIdle = this.dragged === null;
      this.dragged = position;
      if (isIdle) this.seek();
    },
    seek() {
      this.sought = this.dragged;
      this.send(["seek", this.sought]);
    },
  },
};
</script>

<style id="ml-transport">
.ml-transport { display: flex; flex-wrap: wrap; gap: 0.4em; align-items: center; }
.ml-transport label { display: flex; gap: 0.6em; align-items: center; }
.ml-transport .ml-play { width: 6.5em; }
.ml-transport .ml-problem { flex-basis: 100%; }
.ml-seek { flex: 1 1 16em; margin-left: 0.6em; }
.ml-seek output { flex: 0 0 8em; white-space: nowrap; font-variant-numeric: tabular-nums; }
</style>
