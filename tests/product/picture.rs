//! Makes the README's picture from the real program: `cargo test --release picture -- --ignored`.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

use crate::home::{BINARY, Home};
use crate::pty::Terminal;
use crate::server::Server;

const REPLY: &str = "A tray bake is quick, and there is **no sesame** in it.\n\n\
    1. Toss chickpeas, squash and red onion in oil and cumin.\n2. Roast for 30 minutes at 200 °C.\n3. Serve with yoghurt and lemon, in place of tahini.";
/// A cell's size in pixels.
const CELL: (u16, u16) = (9, 19);
const BACKGROUND: &str = "#1a1b26";

#[test]
#[ignore = "rewrites docs/screen.svg"]
fn picture() {
    let home = Home::with_server(&Server::saying(REPLY).url, "local");
    let mut terminal = Terminal::run(&home, BINARY, &["demo", "--set", "interface.theme=dark"]);
    terminal.sees("need ").says("What should I cook for the family tonight?", "tahini.");
    let picture = svg(terminal.screen.lock().unwrap().screen());
    assert!(picture.contains("sesame"));
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/screen.svg"), picture).unwrap();
}

fn svg(screen: &Screen) -> String {
    let (rows, columns) = screen.size();
    let (width, height) = ((columns + 2) * CELL.0, (rows + 1) * CELL.1);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-size='15' xml:space='preserve' \
         font-family='DejaVu Sans Mono, Menlo, Consolas, monospace'>\n<rect width='100%' height='100%' rx='8' fill='{BACKGROUND}'/>\n"
    );
    for row in 0..rows {
        let cells: Vec<(u16, &Cell)> =
            (0..columns).filter_map(|column| Some((column, screen.cell(row, column)?))).collect();
        let look = |cell: &Cell| (cell.fgcolor(), cell.bold(), cell.contents().trim().is_empty());
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1)).filter(|run| !look(run[0].1).2) {
            let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
            let colour = if let Color::Rgb(red, green, blue) = run[0].1.fgcolor() {
                format!("#{red:02x}{green:02x}{blue:02x}")
            } else {
                "#c0caf5".to_owned()
            };
            let (x, y, length) = ((run[0].0 + 1) * CELL.0, (row + 1) * CELL.1 + 4, run.len() as u16 * CELL.0);
            let (weight, text) = (
                if run[0].1.bold() { " font-weight='bold'" } else { "" },
                text.replace('&', "&amp;").replace('<', "&lt;"),
            );
            write!(svg, "<text x='{x}' y='{y}' textLength='{length}' fill='{colour}'{weight}>{text}</text>").unwrap();
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}
