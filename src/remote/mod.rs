//! A shared cache and a build farm, over the Remote Execution API.
