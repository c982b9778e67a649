/** The text of `styles.css`. The server puts it at the top of the script. */
declare const STYLES: string;
