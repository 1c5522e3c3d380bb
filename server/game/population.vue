<template>
  <figure class="ml ml-figure ml-population" aria-label="Agents">
    <header>
      <h2>Agents <small>{{ scene.note }}</small></h2>
      <label><small>color by</small> <ml-control :value="scene.coloring" :options="colorings" @submit="send(['color_by', $event])" /></label>
    </header>
    <div v-if="scene.shape" key="image" class="ml-picture">
      <canvas ref="canvas" :width="scene.shape[1]" :height="scene.shape[0]"></canvas>
      <svg class="ml-cells" :viewBox="[0, 0, scene.shape[1], scene.shape[0]].join(' ')" role="button" tabindex="0"
        aria-label="Open an agent, and move on with the arrow keys" @click="clickCell" @keydown="pressOnCells">
        <rect v-for="place in scene.neighbors" :key="place" v-bind="corner(place)" width="1" height="1" />
        <g v-if="scene.chosen !== null" :transform="`translate(${corner(scene.chosen).x + 0.5} ${corner(scene.chosen).y + 0.5})`">
          <circle v-for="[color, width] in [['#fff', 5], ['#10151c', 2]]" :key="color" :r="Math.max(0.35, scene.shape[1] / 40)" :stroke="color" :stroke-width="width" />
        </g>
      </svg>
    </div>
    <div v-else key="discs" class="ml-picture">
      <svg viewBox="-100 -100 200 200">
        <path :d="scene.links" class="ml-links" />
        <template v-if="scene.pool">
          <circle r="80" class="ml-links" />
          <circle r="44" class="ml-basin" />
          <path v-if="scene.pool.fullness" :d="water" class="ml-water" />
        </template>
        <path v-for="(type, index) in scene.outlines" :key="type.label" :d="outline(index)" :stroke="type.color" :class="scene.is_circle ? 'ml-band' : 'ml-rims'"
          :stroke-width="scene.is_circle ? 4 : 3 * scene.radius" />
        <path :d="spokes" class="ml-spokes" />
        <template v-if="scene.pool">
          <text y="-8" class="ml-total" :font-size="Math.min(26, 140 / scene.pool.total.length)">{{ scene.pool.total }}</text>
          <text y="12" class="ml-caption">total reward</text>
          <text y="23" class="ml-caption" opacity="0.7">{{ scene.pool.note }}</text>
        </template>
        <g v-for="(center, place) in scene.centers" :key="place" class="ml-agent" :class="role(place)" :transform="`translate(${center})`"
          :data-action="scene.actions[place]" role="button" :tabindex="isTabStop(place) ? 0 : -1" :aria-label="'Agent ' + (place + 1)"
          @click="send(['pick', place])" @keydown="pressOnDisc($event, place)">
          <title>Agent {{ place + 1 }}, {{ scene.type_names[scene.types[place]] }}</title>
          <circle class="ml-halo" :r="1.2 * scene.radius + 0.8" />
          <circle class="ml-disc" :r="scene.radius" :fill="scene.palette[scene.shades[place]]" />
          <text v-if="scene.radius > 6" :font-size="0.85 * scene.radius" :fill="ink(scene.palette[scene.shades[place]])">{{ place + 1 }}</text>
        </g>
      </svg>
    </div>
    <ul class="ml-legend">
      <li v-if="scene.scale">{{ scene.scale[0] }} <i class="ml-scale" :style="{ background: `linear-gradient(90deg, ${scene.palette})` }"></i> {{ scene.scale[1] }}</li>
      <li v-for="key in scene.keys" :key="key.label"><i class="ml-area" :style="{ background: key.color }"></i> {{ key.label }}</li>
      <li v-for="key in scene.outlines" :key="'type ' + key.label"><i class="ml-area ml-outline" :style="{ color: key.color }"></i> {{ key.label }}</li>
    </ul>
  </figure>
</template>

<script>
module.exports = {
  data: () => ({ colorings: [] }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
    spokes: ({ scene }) => scene.neighbors.map((place) => `M${scene.centers[scene.chosen]}L${scene.centers[place]}`).join(""),
    water() {
      const y = 44 - 87.9 * this.scene.pool.fullness;
      const x = Math.sqrt(44 * 44 - y * y);
      return `M ${-x} ${y} A 44 44 0 ${Number(y < 0)} 0 ${x} ${y} Z`;
    },
  },
  created() {
    this.colorings = this.scene.colorings; // Kept, so that a frame does not redraw the open list.
  },
  mounted() {
    this.paint();
  },
  updated() {
    this.paint();
  },
  methods: {
    channels: (color) => [1, 3, 5].map((at) => parseInt(color.substr(at, 2), 16)),
    ink(color) {
      const [red, green, blue] = this.channels(color);
      return 0.3 * red + 0.59 * green + 0.11 * blue > 115 ? "#10151c" : "#fff";
    },
    // A type is a band around a circle of agents, and elsewhere a rim around each one.
    outline(type) {
      const { centers, types, is_circle, radius } = this.scene;
      const far = 86 + radius;
      const edge = (place) => [Math.sin, (angle) => -Math.cos(angle)].map((part) => far * part((2 * Math.PI * place) / centers.length));
      const shape = (center, place) => (is_circle ? `M${edge(place - 0.5)}A${far} ${far} 0 0 1 ${edge(place + 0.5)}` : `M${center}h0`);
      return centers.map((center, place) => (types[place] === type ? shape(center, place) : "")).join("");
    },
    role(place) {
      return { "ml-chosen": place === this.scene.chosen, "ml-neighbor": this.scene.neighbors.includes(place) };
    },
    isTabStop(place) {
      return this.scene.centers.length <= 20 || place === (this.scene.chosen || 0);
    },
    corner(place) {
      return { x: place % this.scene.shape[1], y: Math.floor(place / this.scene.shape[1]) };
    },
    paint() {
      const { shape, palette, pixels } = this.scene;
      if (!shape) return;
      const bytes = Uint8Array.from(palette.flatMap((color) => [...this.channels(color), 255]));
      const colors = new Uint32Array(bytes.buffer);
      const image = new ImageData(shape[1], shape[0]);
      const cells = new Uint32Array(image.data.buffer);
      const shades = atob(pixels);
      for (let place = 0; place < shades.length; place++) cells[place] = colors[shades.charCodeAt(place)];
      this.$refs.canvas.getContext("2d").putImageData(image, 0, 0);
    },
    clickCell(event) {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(event.currentTarget.getScreenCTM().inverse());
      const width = this.scene.shape[1];
      if (x >= 0 && x < width) this.send(["pick", Math.floor(y) * width + Math.floor(x)]);
    },
    // The places that a key moves by: 0 for the keys that open an agent.
    stride(event, row) {
      const places = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row, Enter: 0, " ": 0 }[event.key];
      if (places !== undefined) event.preventDefault();
      return places;
    },
    pressOnCells(event) {
      const places = this.stride(event, this.scene.shape[1]);
      if (places !== undefined) this.send(["move", places]);
    },
    pressOnDisc(event, place) {
      const places = this.stride(event, 1);
      const discs = [...this.$el.querySelectorAll(".ml-agent")];
      if (places) discs.at((place + places) % discs.length).focus();
      else if (places === 0) this.send(["pick", place]);
    },
  },
};
</script>

<style id="ml-population">
.ml-population canvas { object-fit: contain; image-rendering: pixelated; }
.ml-cells { cursor: pointer; fill: none; }
.ml-cells * { vector-effect: non-scaling-stroke; }
.ml-cells rect { stroke: #10151c; }
.ml-cells:focus:not(:focus-visible) { outline: none; }
.ml-links { fill: none; stroke: var(--ml-line); stroke-width: 0.6; }
.ml-population .ml-band { fill: none; }
.ml-rims { stroke-linecap: round; }
.ml-spokes { stroke: var(--ml-ink); stroke-width: 0.8; }
.ml-basin { fill: var(--ml-grid); }
.ml-water { fill: var(--ml-accent); opacity: 0.3; }
.ml-total { fill: var(--ml-ink); font-weight: 500; }
.ml-caption { fill: var(--ml-ink); font-size: 9px; }
.ml-agent { cursor: pointer; outline: none; font-weight: 500; }
.ml-halo { fill: transparent; stroke-width: 0.8; }
.ml-agent:hover .ml-halo { stroke: var(--ml-accent); }
.ml-agent:is(.ml-neighbor, .ml-chosen) .ml-halo { fill: var(--ml-card); stroke: var(--ml-ink); }
.ml-rims ~ .ml-agent .ml-halo { fill: transparent; }
.ml-chosen .ml-halo { stroke-width: 2; }
.ml-agent.ml-agent:focus-visible .ml-halo { stroke: var(--ml-accent); stroke-width: 3.5; stroke-dasharray: 3 1.5; }
.ml-legend i.ml-outline { border: 0.2em solid; }
</style>
