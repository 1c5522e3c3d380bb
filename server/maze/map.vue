<template>
  <figure class="ml ml-figure ml-maze" :aria-label="scene.title">
    <p v-if="scene.problem" class="ml-problem">{{ scene.problem }}</p>
    <template v-else>
      <header>
        <h2>{{ scene.title }} <small>{{ scene.note }}</small></h2>
        <div v-if="scene.editing" class="ml-tools" role="group" aria-label="Draw on the maze">
          <button v-for="name in TOOLS" :key="name" :aria-pressed="String(name === tool)" :title="'Draw on the maze: ' + name"
            @click="tool = name === tool ? null : name">{{ name }}</button>
          <button aria-label="Save the maze" title="Save the maze" @click="save"><v-icon>mdi-download</v-icon></button>
        </div>
      </header>
      <div class="ml-picture">
        <svg :viewBox="[-0.05, -0.05, scene.size[1] + 0.1, scene.size[0] + 0.1].join(' ')" :class="{ 'ml-drawing': tool }"
          @pointerdown="begin" @pointermove="extend" @pointerup="end" @pointercancel="spots = null">
          <g shape-rendering="crispEdges">
            <path v-for="(cells, shade) in scene.shades" :key="shade" :d="cells" :style="{ fill: scene.color }" :fill-opacity="(0.8 * shade) / (scene.shades.length - 1)" />
            <path :d="scene.walls" class="ml-walls" />
            <rect :width="scene.size[1]" :height="scene.size[0]" />
          </g>
          <path :d="scene.thin_walls" class="ml-thin-walls" />
          <path :d="scene.stochastic" class="ml-stochastic" />
          <path :d="scene.arrows" class="ml-arrows" />
          <g v-for="(mark, index) in scene.marks" :key="index" :class="'ml-mark-' + mark.letter" :transform="at(mark.cell)">
            <circle :r="mark.letter === 'G' ? dot * 1.3 : 0.36" />
            <text transform="scale(0.05)">{{ mark.letter }}</text>
          </g>
          <circle class="ml-walker" :r="dot" :transform="at(scene.agent)" />
          <path v-if="spots" :d="stroke" class="ml-stroke" />
        </svg>
      </div>
      <ul class="ml-legend">
        <li>{{ scene.scale[0] }} <i class="ml-scale" :style="{ color: scene.color }"></i> {{ scene.scale[1] }}</li>
        <li><i class="ml-area ml-walker"></i> agent</li>
        <li>▶ best move</li>
        <li><b>~</b> moves can fail</li>
      </ul>
    </template>
  </figure>
</template>

<script>
module.exports = {
  data: () => ({ TOOLS: ["wall", "erase", "start", "goal"], tool: null, spots: null }),
  computed: {
    stroke() {
      const shapes = { cell: "h1v1h-1z", right: "m.9 0h.2v1h-.2z", below: "m0 .9h1v.2h-1z" };
      return this.spots.map(([row, column, part]) => `M${column} ${row}${shapes[part]}`).join("");
    },
    scene: ({ text }) => JSON.parse(text),
    dot() {
      return Math.max(0.3, Math.max(...this.scene.size) / 70);
    },
  },
  methods: {
    at: ([row, column]) => `translate(${column + 0.5} ${row + 0.5})`,
    begin(event) {
      if (!this.tool || event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      this.spots = [];
      this.last = null;
      this.extend(event);
    },
    extend(event) {
      if (!this.spots) return;
      const to = new DOMPoint(event.clientX, event.clientY).matrixTransform(event.currentTarget.getScreenCTM().inverse());
      const from = this.last || to;
      // A quick hand skips cells between two events.
      const steps = Math.ceil(4 * Math.hypot(to.x - from.x, to.y - from.y)) || 1;
      for (let step = 1; step <= steps; step++) {
        this.add(from.x + ((to.x - from.x) * step) / steps, from.y + ((to.y - from.y) * step) / steps);
      }
      this.last = to;
    },
    add(x, y) {
      let spot = [Math.floor(y), Math.floor(x), "cell"];
      if (this.tool === "start" || this.tool === "goal") return (this.spots = [spot]);
      if (this.scene.thin_walls) {
        const [across, down] = [x, y].map((place) => Math.abs(place - Math.round(place)));
        if (Math.max(across, down) < 0.25) return; // At a post, either wall could be meant.
        if (across < 0.25) spot = [spot[0], Math.round(x) - 1, "right"];
        else if (down < 0.25) spot = [Math.round(y) - 1, spot[1], "below"];
        else if (this.tool === "wall") return;
      }
      if (String(spot) !== String(this.spots.at(-1))) this.spots.push(spot);
    },
    end() {
      if (this.spots) this.send(["paint", this.tool, this.spots]);
      this.spots = null;
    },
    save() {
      const { name, drawing } = this.scene.editing;
      const href = "data:text/plain," + encodeURIComponent(drawing);
      Object.assign(document.createElement("a"), { href, download: name.replace(/(\.\w+)?( \(edited\))?$/, "$2.txt") }).click();
    },
  },
};
</script>

<style id="ml-maze">
.ml-maze rect { fill: none; stroke: var(--ml-wall); stroke-width: 0.06; }
.ml-maze text { fill: var(--ml-ink); font-size: 10px; font-weight: 700; }
.ml-walls { fill: var(--ml-wall); }
.ml-thin-walls { fill: none; stroke: var(--ml-wall); stroke-width: 0.14; stroke-linecap: square; }
.ml-tools { display: flex; gap: 0.2em; }
.ml-tools button { text-transform: capitalize; }
.ml-drawing { cursor: crosshair; touch-action: none; user-select: none; }
.ml-stroke { fill: var(--ml-accent); opacity: 0.7; }
.ml-arrows { fill: var(--ml-ink); opacity: 0.75; }
.ml-stochastic { fill: none; stroke: var(--ml-ink); stroke-width: 0.04; stroke-linecap: round; }
.ml-walker { fill: #ffc933; background: #ffc933; stroke: #10151c; stroke-width: 0.05; }
.ml-mark-G circle { fill: var(--ml-goal); }
.ml-mark-H circle { fill: var(--ml-waiting); }
.ml-mark-S circle { fill: none; }
.ml-mark-S text { transform: translate(-0.32px, -0.28px) scale(0.034); }
</style>
