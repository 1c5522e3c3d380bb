<template>
  <div class="ml ml-table">
    <h2>{{ scene.title }} <small>{{ scene.note }}</small></h2>
    <div>
      <table :aria-label="scene.title">
        <thead>
          <tr><th v-for="(column, index) in scene.columns" :key="index">{{ column }}</th></tr>
        </thead>
        <tbody>
          <tr v-for="(row, index) in scene.rows" :key="index" :class="{ 'ml-stands-out': row.stands_out }">
            <td v-for="(cell, place) in row.cells" :key="place">{{ cell }}</td>
          </tr>
        </tbody>
      </table>
    </div>
  </div>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-table">
.ml-table > div { overflow-x: auto; scrollbar-width: thin; }
.ml-table table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
.ml-table :is(th, td) { padding: 0.15em 0.5em 0.15em 0; text-align: left; }
.ml-table :is(th, td):nth-last-child(-n + 2) { text-align: right; white-space: nowrap; }
.ml-table th { color: var(--ml-dim); font-size: 0.88em; font-weight: 400; }
.ml-table td { border-top: 1px solid var(--ml-grid); }
.ml-stands-out { font-weight: 700; }
</style>
