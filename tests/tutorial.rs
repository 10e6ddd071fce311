//! Follows the tutorial: writes each file that it shows, and runs each command.

mod support;

use support::{PYXC, Project, fixture, run};

#[test]
fn the_tutorial_does_what_it_says() {
    let (project, text) = (Project::empty(), std::fs::read_to_string(fixture("../docs/tutorial.md")).unwrap());
    let (parts, mut folder, mut commands) = (Vec::from_iter(text.split("```")), String::from("."), 0);
    for pair in parts.as_chunks::<2>().0.iter() {
        match pair[1].split_once('\n').unwrap() {
            ("python", source) => project.write(&format!("{folder}/{}", pair[0].rsplit('`').nth(1).unwrap()), source),
            (_, transcript) => {
                for (command, output) in transcript.split("$ ").skip(1).map(|step| step.split_once('\n').unwrap()) {
                    if let Some(next) = command.strip_prefix("cd ") {
                        folder = next.into();
                        continue;
                    }
                    let script = format!("pyxc() {{ \"$0\" \"$@\"; }}; {command}");
                    run(project.tool("sh").args(["-c", &script, PYXC]).current_dir(project.path(&folder)))
                        .success()
                        .says(output.trim());
                    commands += 1;
                }
            }
        }
    }
    assert!(commands >= 5);
}
