// Where TensorFlow.js does its sums, and how the page gets a turn meanwhile.

const LONGEST_STRETCH = 25; // milliseconds of work before the page gets a turn

let lastTurn = 0;

/** Let the page draw and answer clicks, if it has not lately. */
export async function letThePageBreathe() {
  if (performance.now() - lastTurn < LONGEST_STRETCH) return;
  // A message, not a timer: a browser slows the timers of a hidden tab to one a second, or fewer.
  await new Promise((resume) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resume(port1.close());
    port2.postMessage(null);
  });
  lastTurn = performance.now();
}

/** Move to WebGL, and return its context. If the browser has none, stay on the CPU. */
export async function startWebGL() {
  if (!(await tf.setBackend("webgl").catch(() => false))) {
    await tf.setBackend("cpu");
    return null;
  }
  const { gl } = tf.backend().getGPGPUContext();
  gl.canvas.addEventListener("webglcontextlost", () => {
    // A read under way waits for a signal that a lost context never gives, so give it one.
    gl.clientWaitSync = () => gl.ALREADY_SIGNALED;
  });
  return gl;
}

/** Whether the browser has no GPU for WebGL, and imitates one on the CPU. */
export function isImitated(gl) {
  const renderer = gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL;
  return /SwiftShader|llvmpipe|Basic Render/i.test(gl.getParameter(renderer ?? gl.RENDERER));
}

/** The milliseconds that `work()` takes, at best. On WebGL its first run compiles shaders. */
export async function quickestTime(work) {
  const times = [];
  for (let run = 0; run < 4; run++) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
    await letThePageBreathe();
  }
  return Math.min(...times);
}

/**
 * `tf.conv2d(x, kernel, 1, "same")` for a 3×3 kernel, with the same gradient computed sooner.
 *
 * On the CPU, TensorFlow.js's routine for a kernel's gradient is many times slower than its
 * convolution. But that gradient is itself a convolution, of `x` by `dy`, with the batch in the
 * place of the channels.
 */
export function convolve(x, kernel) {
  return tf.customGrad((x, kernel, save) => {
    save([x, kernel]);
    return {
      value: tf.conv2d(x, kernel, 1, "same"),
      gradFunc: (dy, [x, kernel]) => [
        tf.conv2dTranspose(dy, kernel, x.shape, 1, "same"),
        tf
          .conv2d(x.transpose([3, 1, 2, 0]), dy.transpose([1, 2, 0, 3]), 1, 1)
          .transpose([1, 2, 0, 3]),
      ],
    };
  })(x, kernel);
}
