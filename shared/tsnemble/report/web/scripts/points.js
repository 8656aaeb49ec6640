// Draws the points, by stamping them into an array of pixels. A canvas's own circles take about
// twenty times as long, and WebGL is missing on many remote desktops.

import { channels } from "report/colours.js";
import { size } from "report/data.js";

// Whether (x, y) is in a shape of radius 1: a circle, a triangle, a square and a diamond.
const SHAPES = [
  (x, y) => x * x + y * y <= 1,
  (x, y) => y <= 0.9 && Math.abs(x) <= (y + 1.3) * 0.58,
  (x, y) => Math.max(Math.abs(x), Math.abs(y)) <= 0.88,
  (x, y) => Math.abs(x) + Math.abs(y) <= 1.25,
];
const SUBPIXELS = [-0.375, -0.125, 0.125, 0.375];

// Files are often sorted by group, and the last group would then cover the others.
const ORDER = Uint32Array.from({ length: size }, (_, row) => row);
for (let i = size - 1, seed = 1; i > 0; i--) {
  seed = (seed * 48271) % 2147483647;
  [ORDER[i], ORDER[seed % (i + 1)]] = [ORDER[seed % (i + 1)], ORDER[i]];
}

/** An image of `width` by `height` pixels, on which points at `ratio` × (x, y) are drawn. */
export class Sheet {
  constructor(width, height, ratio, paper) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer).fill(packed(channels(paper)));
    this.ratio = ratio;
  }

  /** Draw every row, or those in `mask`. */
  draw({ x, y }, { tints, table, shapes }, radius, mask) {
    const { pixels, ratio } = this;
    const { width, height } = this.image;
    const reach = Math.ceil(1.3 * radius * ratio);
    const stamps = SHAPES.map((inside) => stampOf(inside, radius * ratio, reach, width));
    const inks = Uint32Array.from(table, packed);
    for (let i = 0; i < size; i++) {
      const row = ORDER[i];
      if (mask && !mask[row]) continue;
      const across = x[row] * ratio;
      const down = y[row] * ratio;
      if (!(across >= reach && across < width - reach && down >= reach && down < height - reach)) continue;
      const centre = (down | 0) * width + (across | 0);
      const tint = tints[row];
      const stamp = stamps[shapes[tint]];
      const redBlue = inks[tint] & 0xff00ff;
      const green = inks[tint] & 0xff00;
      for (let k = 0; k < stamp.length; k += 2) {
        const at = centre + stamp[k];
        const cover = stamp[k + 1];
        const under = pixels[at];
        // Red and blue are blended in one product, which has room for both.
        pixels[at] =
          0xff000000 |
          (((redBlue * cover + (under & 0xff00ff) * (16 - cover)) >> 4) & 0xff00ff) |
          (((green * cover + (under & 0xff00) * (16 - cover)) >> 4) & 0xff00);
      }
    }
  }
}

const packed = ([red, green, blue]) => 0xff000000 | (blue << 16) | (green << 8) | red;

/** Pairs of a pixel's offset from the centre and how much of it is covered, in sixteenths. */
function stampOf(inside, radius, reach, width) {
  const stamp = [];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      let cover = 0;
      for (const dy of SUBPIXELS) for (const dx of SUBPIXELS) cover += inside((x + dx) / radius, (y + dy) / radius);
      if (cover) stamp.push(y * width + x, cover);
    }
  }
  return Int32Array.from(stamp);
}
