const LEFTOVER =
  /^(.*~|#.*#|\.#.*|\..*\.sw[a-p]|\._.*|\.DS_Store|(eh)?thumbs\.db|desktop\.ini|.*[:\uF03A]Zone\.Identifier)$/i;

/** Whether an editor or a file manager left the file beside those that someone wrote. */
export function isLeftover(path: string): boolean {
  return LEFTOVER.test(path.slice(path.lastIndexOf("/") + 1));
}
