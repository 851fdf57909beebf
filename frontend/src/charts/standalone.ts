// Makes a chart into a file that stands alone: title, chart, legend, unit, date and whose data it is.
import fontUrl from "@fontsource-variable/ibm-plex-sans/files/ibm-plex-sans-latin-wght-normal.woff2?url";

export type ImageFormat = "svg" | "png";

export interface Words {
  title: string;
  caption: string;
  /** In small print, a paragraph each. */
  footer: string[];
}

const SVG = "http://www.w3.org/2000/svg";
const FONT = '"IBM Plex Sans Variable", sans-serif';
const PAINT = ["fill", "stroke", "font-size", "font-weight"];
const [MARGIN, LEAST_WIDTH, DENSITY] = [20, 560, 2];

export async function saveChart(figure: HTMLElement, words: Words, format: ImageFormat): Promise<void> {
  const svg = new Blob([markup(figure, words, await embeddedFont())], { type: "image/svg+xml" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(format === "svg" ? svg : await toPng(svg));
  link.download = `trustbench-${words.title.toLowerCase().replace(/[^a-z0-9]+/g, "-")}.${format}`;
  link.click();
  // Some browsers fetch the address only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function markup(figure: HTMLElement, { title, caption, footer }: Words, fontFace: string): string {
  const plot = figure.querySelector<SVGSVGElement>(".plot svg");
  if (!plot) throw new Error("the chart has not been drawn yet.");
  const drawn = plot.getBoundingClientRect();
  const width = Math.max(Math.ceil(drawn.width), LEAST_WIDTH);
  const { backgroundColor, color } = getComputedStyle(figure);
  const sheet = element("svg", { "font-family": FONT, role: "img" });
  let y = MARGIN;

  function write(text: string, size: number, weight = 400, indent = 0) {
    for (const line of wrapped(text, `${weight} ${size}px ${FONT}`, width - indent)) {
      const place = { x: MARGIN + indent, y: y + size };
      sheet.append(element("text", { ...place, "font-size": size, "font-weight": weight, fill: color }, line));
      y += Math.round(size * 1.5);
    }
  }

  sheet.append(element("title", {}, title), element("rect", { width: "100%", height: "100%", fill: backgroundColor }));
  write(title, 16, 600);
  write(caption, 12);
  sheet.append(painted(plot, MARGIN, y + 8));
  y += Math.ceil(drawn.height) + 16;
  for (const entry of figure.querySelectorAll(".legend li")) {
    const marker = entry.querySelector("svg");
    if (marker) sheet.append(painted(marker, MARGIN, y + 2));
    write(entry.textContent, 12, 400, 18);
  }
  y += 6;
  for (const paragraph of footer) write(paragraph, 10);

  const size = { width: width + 2 * MARGIN, height: y + MARGIN };
  assign(sheet, { ...size, viewBox: `0 0 ${size.width} ${size.height}` });
  // Added as text, because the page's policy allows no style element.
  return new XMLSerializer().serializeToString(sheet).replace(/<\/svg>$/, `<style>${fontFace}</style></svg>`);
}

/** A file sees none of the page's styles, so its colours go inside it. */
function painted(svg: SVGSVGElement, x: number, y: number): SVGSVGElement {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((original, index) => {
    const style = getComputedStyle(original);
    for (const name of PAINT) copies[index]?.setAttribute(name, style.getPropertyValue(name));
  });
  copy.removeAttribute("style");
  return assign(copy, { x, y });
}

/** SVG text does not wrap by itself. */
function wrapped(text: string, font: string, width: number): string[] {
  const pen = penOf(document.createElement("canvas"));
  pen.font = font;
  const lines: string[] = [];
  // An address has no spaces, and may break after a separator.
  for (const piece of text.split(/(?<=[ ,&])/)) {
    const longer = `${lines.at(-1)}${piece}`;
    if (lines.length > 0 && pen.measureText(longer).width <= width) lines[lines.length - 1] = longer;
    else lines.push(piece);
  }
  return lines;
}

async function toPng(svg: Blob): Promise<Blob> {
  const image = new Image();
  image.src = `data:${svg.type},${encodeURIComponent(await svg.text())}`;
  await image.decode();
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width * DENSITY, image.height * DENSITY];
  penOf(canvas).drawImage(image, 0, 0, canvas.width, canvas.height);
  const png = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
  if (!png) throw new Error("it is too large for this browser.");
  return png;
}

function penOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser offers no canvas.");
  return pen;
}

function element(name: string, attributes: Record<string, string | number>, text = ""): SVGElement {
  const made = document.createElementNS(SVG, name);
  made.textContent = text;
  return assign(made, attributes);
}

function assign<Target extends Element>(target: Target, attributes: Record<string, string | number>): Target {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
  return target;
}

async function embeddedFont(): Promise<string> {
  const bytes = new Uint8Array(await (await fetch(fontUrl)).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `@font-face{font-family:"IBM Plex Sans Variable";font-weight:100 700;src:url(data:font/woff2;base64,${base64})}`;
}
