import base64
import os
import re
import subprocess

import numpy as np
from samples import animated, by_pillow, frames_by_pillow, gap, needs, photo, soft_disc

import colorquant

# ImageDecoder gives each frame as the browser would show it.
PAGE = """<body><script>
(async () => {
  const lines = [];
  for (const [type, text] of %s) {
    const decoder = new ImageDecoder({type, data: Uint8Array.from(atob(text), letter => letter.charCodeAt(0))});
    await decoder.tracks.ready;
    for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex++) {
      const {image} = await decoder.decode({frameIndex});
      const canvas = Object.assign(document.createElement("canvas"), {width: 64, height: 64});
      const context = canvas.getContext("2d");
      context.fillStyle = "#fff";
      context.fillRect(0, 0, 64, 64);
      context.drawImage(image, 0, 0);
      lines.push(canvas.toDataURL());
    }
  }
  console.log(lines.join(" ") + " END");
})();
</script>"""


# An image element also has the size, the crop and the turn that a page gives it.
DRAWING_PAGE = """<body><script>
(async () => {
  const lines = [];
  for (const [type, text] of %s) {
    const image = Object.assign(new Image(), {src: `data:${type};base64,${text}`});
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), {width: image.width, height: image.height});
    canvas.getContext("2d").drawImage(image, 0, 0);
    lines.push(canvas.toDataURL());
  }
  console.log(lines.join(" ") + " END");
})();
</script>"""


def drawn_by_chromium(files, folder):
    return in_chromium([("png", data) for data in files], folder, DRAWING_PAGE)


def in_chromium(files, folder, page=PAGE):
    listed = [[f"image/{format}", base64.b64encode(data).decode()] for format, data in files]
    (folder / "page.html").write_text(page % listed)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--enable-logging=stderr", f"--user-data-dir={folder}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = ["timeout", "60", "chromium", *flags, (folder / "page.html").as_uri()]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as browser:
        line = next((line for line in browser.stderr if "CONSOLE" in line), "")
        browser.terminate()
    return [by_pillow(base64.b64decode(text))[..., :3] for text in re.findall(r"base64,(\S+)", line)]


@needs("chromium")
@needs("timeout")
def test_chromium_shows_the_right_pixels_in_every_format(tmp_path):
    scene = np.dstack([photo(64, 64), np.full((64, 64), 255, np.uint8)])
    steps = [np.roll(soft_disc(), 9 * step, 1) for step in range(3)]
    clips = [animated(steps), animated([np.where(step[..., 3:] == 255, step, scene) for step in steps])]
    files, expected = [], []
    for image in (scene, soft_disc(), *clips):
        for count in (2, 16, 256):
            for format in ("png", "gif", "webp"):
                result = colorquant.quantize(image, count, dither=True)
                files.append((format, result.encode(format)))
                # A GIF of soft alpha is quantized again, so there Pillow tells what the file holds.
                frames = [np.array(frame.to_pil().convert("RGBA")) for frame in result.frames]
                for pixels in frames_by_pillow(files[-1][1]) if result.warnings else frames:
                    expected.append(255 - pixels[..., 3:] / 255 * (255.0 - pixels[..., :3]))
    shown = in_chromium(files, tmp_path)
    assert len(shown) == len(expected) and gap(shown, expected).max() <= 1
